/* Resizes a photograph with the C API. It reads and writes binary PPM, and so needs no other
 * library.
 *
 *   cc -std=c99 resize_picture.c $(pkg-config --cflags --libs halokern) -o resize_picture
 *   ./resize_picture 224 224 < photograph.ppm > small.ppm
 */
#include <halokern/halokern_c.h>
#include <stdio.h>
#include <stdlib.h>

static void fail(const char* message) {
  fprintf(stderr, "error: %s\n", message);
  exit(1);
}

/* A number of the header, which may follow comments. */
static int read_number(void) {
  int number = 0;
  while (scanf("%5d", &number) != 1) {
    if (getchar() != '#' || scanf("%*[^\n]") == EOF) fail("the PPM's header is damaged");
  }
  return number;
}

/* A picture with interleaved channels is a channels-last tensor of one image. */
static halokern_tensor new_picture(const int64_t shape[4], int64_t strides[4]) {
  halokern_tensor picture = {NULL, HALOKERN_UINT8, 4, shape, strides, HALOKERN_CPU, 0};
  if (halokern_channels_last_strides(4, shape, strides) != HALOKERN_OK) fail(halokern_last_error());
  picture.data = malloc((size_t)strides[0]);
  if (picture.data == NULL) fail("out of memory");
  return picture;
}

int main(int argc, char** argv) {
  if (argc != 3) fail("usage: resize_picture WIDTH HEIGHT < input.ppm > output.ppm");
  char magic[3] = "";
  if (scanf("%2[P6]", magic) != 1 || magic[1] != '6') fail("the input must be a binary PPM");
  const int width = read_number(), height = read_number();
  if (read_number() != 255 || getchar() == EOF) fail("the PPM must have 8 bits a channel");

  const int64_t from[4] = {1, 3, height, width}, to[4] = {1, 3, atoi(argv[2]), atoi(argv[1])};
  int64_t from_strides[4], to_strides[4];
  const halokern_tensor input = new_picture(from, from_strides),
                        output = new_picture(to, to_strides);
  if (fread(input.data, (size_t)from_strides[0], 1, stdin) != 1) fail("the PPM is cut off");

  halokern_interpolate_options options = HALOKERN_INTERPOLATE_DEFAULTS;
  options.mode = HALOKERN_BICUBIC;
  options.antialias = 1;
  if (halokern_interpolate(&input, &output, &options, NULL) != HALOKERN_OK)
    fail(halokern_last_error());

  printf("P6\n%d %d\n255\n", (int)to[3], (int)to[2]);
  if (fwrite(output.data, (size_t)to_strides[0], 1, stdout) != 1) fail("cannot write the output");
  free(input.data);
  free(output.data);
  return 0;
}

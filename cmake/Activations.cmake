# Writes the public functions of the manifest's activations, and the rows of activation_list.h.
# Each activation gets a file, so that the linker can drop it. One that needs checks of its own has
# a file of its name in runtime/operators/ instead.

set(halokern_view "const ConstTensorView&")
set(halokern_parameters "${halokern_view} a, const TensorView& b")
set(halokern_parameters_backward "${halokern_view} a, ${halokern_view} b, const TensorView& c")
set(halokern_parameters_backward_from_result "${halokern_parameters_backward}")
set(halokern_parameters_with_mask "${halokern_parameters}, const MaskView& c")
set(halokern_parameters_backward_from_mask "${halokern_view} a, const MaskView& b, const TensorView& c")

# gelu_tanh has GeluTanhOptions.
function(halokern_options_type result name)
  string(REPLACE "_" ";" words ${name})
  foreach(word IN LISTS words)
    string(SUBSTRING ${word} 0 1 initial)
    string(SUBSTRING ${word} 1 -1 rest)
    string(TOUPPER ${initial} initial)
    string(APPEND type ${initial}${rest})
  endforeach()
  set(${result} ${type}Options PARENT_SCOPE)
endfunction()

# Appends to `sources` and `rows` in the caller's scope.
function(halokern_write_activation name kernels)
  halokern_options_type(type ${name})
  string(JSON options GET "${halokern_manifest}" activations ${name})
  string(REGEX MATCHALL "[a-z_0-9]+" options "${options}")
  set(erased "Erased<${type}")
  foreach(option IN LISTS options)
    string(APPEND scalars "{\"${option}\", options.${option}}, ")
    string(APPEND erased ", &${type}::${option}")
    string(APPEND names "\"${option}\", ")
  endforeach()
  list(LENGTH options count)
  string(APPEND rows "Activation{\"${name}\", ${count}, {${names}}, ${erased}>::defaults()")

  foreach(suffix IN ITEMS "" _backward _backward_from_result _with_mask _backward_from_mask)
    set(kernel ${name}${suffix})
    # With two slopes, the result tells what the input would.
    if(suffix STREQUAL _backward_from_result AND ${name}_with_mask IN_LIST kernels)
      set(kernel ${name}_backward)
    endif()
    if(NOT kernel IN_LIST kernels)
      string(APPEND rows ", nullptr")
      continue()
    endif()
    string(APPEND rows ", ${erased}>::call<halokern::${name}${suffix}>")
    string(REGEX REPLACE "const [A-Za-z]+& " "" arguments "${halokern_parameters${suffix}}")
    string(APPEND functions "
void halokern::${name}${suffix}(${halokern_parameters${suffix}},
    [[maybe_unused]] const ${type}& options, const Context& context) {
  detail::Call call(\"${name}${suffix}\", context, a.device());
  detail::activation${suffix}(call, {detail::kernels::${kernel}, {${scalars}}}, ${arguments});
}
")
  endforeach()

  set(source "${PROJECT_SOURCE_DIR}/runtime/operators/${name}.cpp")
  if(NOT EXISTS "${source}")
    set(source "${HALOKERN_GENERATED}/${name}.functions.cpp")
    file(CONFIGURE OUTPUT "${source}" @ONLY CONTENT [[
#include "halokern/activations.h"
#include "kernels.h"
#include "runtime/operators/activation.h"
@functions@]])
  endif()
  list(APPEND sources "${source}")
  string(APPEND rows "},\n")
  return(PROPAGATE sources rows)
endfunction()

function(halokern_write_activations result)
  halokern_manifest_names(kernels families activations)
  halokern_manifest_names(activations activations)
  set(sources "")
  set(rows "")
  foreach(activation IN LISTS activations)
    halokern_write_activation(${activation} "${kernels}")
  endforeach()
  file(CONFIGURE OUTPUT "${HALOKERN_GENERATED}/activation_list.inc" @ONLY CONTENT "@rows@")
  set(${result} ${sources} PARENT_SCOPE)
endfunction()

#!/usr/bin/env bash
# Installs the package as users do, and resizes a photograph where there is nothing but NumPy.
# Usage: pip_install_test.sh BUILD PYTHON_WITH_SCIKIT_IMAGE
source "$(dirname "$0")/scripts_common.sh"
unset PYTHONPATH
"$2" -c 'import numpy, skimage.data; numpy.save("photograph", skimage.data.astronaut())'

# expect_resizing REQUIREMENT
expect_resizing() {
  python3 -m venv --clear user
  quietly user/bin/pip install "$1"
  user/bin/python - <<'PYTHON'
import importlib.util, numpy, halokern.arrays
assert importlib.util.find_spec("torch") is None
picture = numpy.load("photograph.npy").transpose(2, 0, 1)[None]
small = halokern.arrays.interpolate(picture, 64, mode="area")
assert abs(small - picture.reshape(1, 3, 64, 8, 64, 8).mean((3, 5))).max() <= 0.5
PYTHON
  echo "$1 resizes a photograph."
}

# With the pip of Ubuntu 22.04.
python3 -m venv old
quietly old/bin/pip install pip==22.0.2
PATH=$work/old/bin:$PATH "$source/run" wheel
expect_resizing "$(ls -t "$source"/dist/*.whl | head -1)"

# The last commit, from nothing. apt refuses, and few kernels keep this short.
mkdir refusing
ln -s /bin/false refusing/apt-get
PATH=$work/refusing:$PATH CMAKE_GENERATOR=Ninja \
  CMAKE_ARGS="-DHALOKERN_TYPES=u8 -DHALOKERN_TARGETS=baseline -DCMAKE_IGNORE_PATH=/usr/include" \
  expect_resizing "git+file://$source"

"""Times each operator's first step on CUDA, in a process that has loaded no kernel of ours."""

import argparse
import hashlib
import os
import time

os.environ["CUDA_CACHE_DISABLE"] = "1"  # as in a fresh container

import torch
from small_calls import CALLS

import halokern
import halokern.functional as H


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--load-ahead", action="store_true", help="call load_kernels first")
    if parser.parse_args().load_ahead:
        begun = time.perf_counter()
        halokern.load_kernels(dtypes="bfloat16")
        print(f"load_kernels took {time.perf_counter() - begun:.2f} s")

    print(f"{'':20}{'first step, ms':>16}  hash of the results")
    for name, call in CALLS.items():
        x = torch.linspace(0.1, 0.9, 1024).view(1, 4, 16, 16).to("cuda", torch.bfloat16)
        x.requires_grad_()
        for functions in (torch.nn.functional, H):  # the first loads PyTorch's own kernels
            torch.manual_seed(0)
            torch.randint(1 << 62, (2,), device="cuda").cpu()
            begun = time.perf_counter()
            y = call(functions, x)
            (gradient,) = torch.autograd.grad(y, x, y.detach())
            torch.cuda.synchronize()
            milliseconds = 1e3 * (time.perf_counter() - begun)
        values = repr([y.tolist(), gradient.tolist()]).encode()
        print(f"{name:20}{milliseconds:16.1f}  {hashlib.sha256(values).hexdigest()[:16]}")


if __name__ == "__main__":
    main()

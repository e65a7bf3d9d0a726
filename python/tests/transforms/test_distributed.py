"""Two processes on gloo against one process."""

import copy
import os

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed.tensor import Partial, Replicate, Shard, distribute_tensor, init_device_mesh

import halokern
import halokern.functional as H


def check_ddp(rank, loss_of, side):
    model = halokern.convert(
        ops="all",
        model=nn.Sequential(
            nn.Conv2d(3, 4, 3),
            nn.LeakyReLU(inplace=True),
            nn.Upsample(9, mode="bilinear"),
            nn.Conv2d(4, 1, 1),
            nn.Hardtanh(),
        ),
    )
    alone, parallel = copy.deepcopy(model), nn.parallel.DistributedDataParallel(model)
    x, t = torch.randn(4, 3, 7, 7), torch.rand(4, 1, side, side)
    expected = loss_of(alone(x), t)
    loss = loss_of(parallel(x.chunk(2)[rank]), t.chunk(2)[rank])
    expected.backward()
    loss.backward()
    dist.all_reduce(loss := loss.detach())
    torch.testing.assert_close(loss / 2, expected)
    torch.testing.assert_close(
        [p.grad for p in model.parameters()], [p.grad for p in alone.parameters()]
    )


def check_ddp_with_norms(rank):
    """Each process has its own statistics, and DDP rewrites the buffers before each forward."""
    stock = nn.Sequential(nn.Conv2d(3, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.GroupNorm(2, 4))
    models = stock.double(), halokern.convert(copy.deepcopy(stock), "all", fuse=True)
    x = torch.randn(4, 3, 7, 7).double().chunk(2)[rank]
    for parallel in map(nn.parallel.DistributedDataParallel, models):
        for _ in range(2):
            parallel(x).sin().sum().backward()
    found = [([p.grad for p in each.parameters()], each.state_dict()) for each in models]
    torch.testing.assert_close(*found)


def fused_losses(x, t):
    loss = H.interpolate_cross_entropy(torch.cat([x, -x], 1), t[:, 0].round().long())
    loss = loss + H.interpolate_binary_cross_entropy_with_logits(x, t)
    return loss + H.interpolate_overlap(x, t).log().mean()


def check_dtensor():
    mesh = init_device_mesh("cpu", (2,))
    weight, pos_weight = torch.rand(3, 1, 1), torch.rand(7)
    any_axis = range(4)
    # Each function, and the axes whose shards it keeps. All lengths are odd, so shards are uneven.
    rules = [
        (lambda x, t: H.leaky_relu(x - t, 0.2), any_axis),
        (lambda x, t: H.hardtanh_(x - t, -0.2, 0.3), any_axis),
        (lambda x, t: H.rrelu(x - t), any_axis),
        (lambda x, t: H.rrelu(x - t, training=True), [0]),
        (lambda x, t: H.interpolate(x * t, (9, 4), mode="bicubic"), [0, 1]),
        (lambda x, t: H.interpolate(x * t, 4, window=[(1, 4), (0.5, 7)]), [0, 1]),
        (lambda x, t: H.onnx_resize(x * t, sizes=[len(x), 4, 5, 9], mode="linear"), [0, 2]),
        (lambda x, t: H.binary_cross_entropy(x, t, weight, reduction="none"), any_axis),
        (lambda x, t: H.binary_cross_entropy(x, t, reduction="sum"), []),
        (lambda x, t: H.binary_cross_entropy_with_logits(x, t, weight, pos_weight=pos_weight), []),
    ]
    for batch in (5, 1):
        whole = [torch.rand(batch, 3, 5, 7, requires_grad=True) for _ in range(2)]
        for function, kept_axes in rules:
            torch.manual_seed(1)
            expected = function(*whole)
            gradients = torch.autograd.grad((expected**2).sum(), whole)
            for placement in [*map(Shard, any_axis), Replicate()]:
                shards = [
                    distribute_tensor(t.detach(), mesh, [placement]).requires_grad_() for t in whole
                ]
                torch.manual_seed(1)
                actual = function(*shards)
                kept = placement.is_shard() and placement.dim in kept_axes
                assert actual.placements == (placement if kept else Replicate(),)
                torch.testing.assert_close(actual.full_tensor(), expected)
                (actual.full_tensor() ** 2).sum().backward()
                torch.testing.assert_close([t.grad.full_tensor() for t in shards], list(gradients))

    halves = torch.distributed.tensor.DTensor.from_local(
        torch.tensor([3.0 - 7 * dist.get_rank()]), mesh, [Partial()]
    )
    assert H.leaky_relu(halves, 0.5).full_tensor() == -0.5


def worker(rank, rendezvous):
    os.environ["GLOO_SOCKET_IFNAME"] = "lo"
    dist.init_process_group("gloo", f"file://{rendezvous}", rank=rank, world_size=2)
    torch.manual_seed(0)
    check_ddp(rank, H.binary_cross_entropy_with_logits, 9)
    check_ddp(rank, fused_losses, 20)
    check_ddp_with_norms(rank)
    check_dtensor()
    dist.barrier()
    dist.destroy_process_group()


def test_ddp_and_dtensor(tmp_path):
    torch.multiprocessing.spawn(worker, (tmp_path / "rendezvous",), nprocs=2)

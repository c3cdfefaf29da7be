"""lab-ranks for PyTorch's gloo backend. /work/control also chooses the workload."""
import functools
import mmap
import os
import signal
import sys
import threading
import time

import torch
import torch.distributed as dist

rank = int(os.environ.get("RANK", os.environ["SLURM_PROCID"]))
size = int(os.environ.get("WORLD_SIZE", os.environ["SLURM_STEP_NUM_TASKS"]))
control = mmap.mmap(os.open("/work/control", os.O_RDONLY), 32, prot=mmap.PROT_READ)
lock = threading.Lock()


def told(word):
    return control[:32].startswith(f"{word} {rank}\n".encode())


def compute(seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        torch.ones(16, 16).matmul(torch.ones(16, 16))


def save_checkpoint(path):
    with open(path, "wb") as file:
        torch.save(torch.ones(16384), file)
        os.fsync(file.fileno())


def hold_lock():
    while told("deadlock"):
        time.sleep(0.2)
    lock.release()


# Debian's PyTorch has no libuv, and under torchrun it does not heed USE_LIBUV.
sys.modules["torch.distributed.rendezvous"].TCPStore = functools.partial(dist.TCPStore, use_libuv=False)
dist.init_process_group("gloo", rank=rank, world_size=size)
dist.barrier()
if rank == 0:
    print("started", flush=True)
while True:
    dist.all_reduce(torch.ones(1024))
    compute(2 if told("uneven") else 0.02)
    while told("checkpoint"):
        save_checkpoint("/work/checkpoint")
    if told("stop"):
        os.kill(os.getpid(), signal.SIGSTOP)
    if told("deadlock"):
        lock.acquire()
        threading.Thread(target=hold_lock).start()
        with lock:
            pass
    while told("loop"):
        pass
    if told("block"):
        save_checkpoint("/work/hangs/checkpoint")
    if told("kill") or told("exit"):
        # A child keeps the connections open, as a data loader does.
        if os.fork() == 0:
            signal.pause()
        os.kill(os.getpid(), signal.SIGKILL if told("kill") else 0)
        os._exit(0)

"""One run across two CPU processes, under each launcher: the ranks end with the same weights and bank."""

import os
import socket
import subprocess

import pytest
import torch
from commands import TINY, command, run
from safetensors.torch import load_file

import prostate_wb as pw
from prostate_wb.data.phantom_files import write_patches

LOCAL = {
    **os.environ,
    "CUDA_VISIBLE_DEVICES": "",
    "OMP_NUM_THREADS": "1",
    "GLOO_SOCKET_IFNAME": socket.if_indextoname(1),
}

# The command itself, with each rank's finished network and its bank as training left it written down.
WORKER = """
import atexit, os, pathlib, torch

@atexit.register  # first, so it runs last
def count_threads():
    names = [path.read_text() for path in pathlib.Path("/proc/self/task").glob("*/comm")]
    print(f"Gloo threads left: {sum('gloo' in name for name in names)}")

import prostate_wb.segmentation.trainer as trainer
from prostate_wb.cli import main

rebuild = trainer.rebuild_bank

def noting(network, batches):
    before = {name: tensor.clone() for name, tensor in network.state_dict().items()}
    rebuild(network, batches)
    torch.save([before, network.state_dict()], f"{os.environ['RANK']}.pt")

trainer.rebuild_bank = noting
main()
"""


def find_free_port():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def torchrun(*arguments, **options):
    address = "--master-addr", "127.0.0.1", "--master-port", find_free_port()
    return run("torchrun", "--nproc-per-node", 2, *address, *arguments, env=LOCAL, timeout=300, **options)


def test_ranks_agree(phantoms, tmp_path):
    (tmp_path / "worker.py").write_text(WORKER)
    arguments = "train", "segmentation", phantoms, "--out", "run", *TINY, "--set", "bank_size=64", "--set", "steps=3"
    printed = torchrun("worker.py", *arguments, cwd=tmp_path)
    assert printed.count("Report: ") == 1 and printed.count("Gloo threads left: 0") == 2
    first, second = (torch.load(tmp_path / f"{rank}.pt") for rank in "01")
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    torch.testing.assert_close(load_file(tmp_path / "run/model.safetensors"), dict(second[1]), rtol=0, atol=0)
    entries = first[0]["bank.entries"]
    assert first[0]["bank.pushed"] == 3 * 8 * 2 and not torch.equal(entries[:8], entries[8:16])  # each rank's own batch


@pytest.mark.slow
def test_detection_cross_validation_under_torchrun(tmp_path):
    data, settings = write_patches(tmp_path / "data", range(32)), ["--set", "folds=2", "--set", "steps=40"]
    arguments = "train", "detection", data, "--out", tmp_path / "run", "--preset", "tiny", "--fold", "cv", *settings
    torchrun("--no-python", *command("prostate-wb", *arguments))
    assert pw.Run(tmp_path / "run").metrics["auc"] > 0.8 and len(pw.Run(tmp_path / "run").cases) == 32


@pytest.mark.slow
def test_two_machines_under_accelerate_launch(phantoms, tmp_path):
    """Each launcher stands for a machine. Batches of both ranks reach the one run."""
    (tmp_path / "worker.py").write_text(WORKER)
    cluster = (
        "--num_machines",
        2,
        "--num_processes",
        2,
        "--main_process_ip",
        "127.0.0.1",
        "--main_process_port",
        find_free_port(),
    )
    arguments = "worker.py", "train", "segmentation", phantoms, "--out", "run", *TINY, "--set", "steps=3"
    machines = [
        subprocess.Popen(
            command("accelerate", "launch", "--multi_gpu", *cluster, "--machine_rank", rank, *arguments),
            env=LOCAL,
            cwd=tmp_path,
        )
        for rank in (0, 1)
    ]
    try:
        assert [machine.wait(300) for machine in machines] == [0, 0]
    finally:
        for machine in machines:
            machine.terminate()
    torch.testing.assert_close(torch.load(tmp_path / "0.pt"), torch.load(tmp_path / "1.pt"), rtol=0, atol=0)
    assert pw.Run(tmp_path / "run").finished

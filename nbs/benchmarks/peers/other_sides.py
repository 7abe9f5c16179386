"""The other peers of benchmarks/peers. They run in the peers' environment, and print their result as the last line."""

import functools
import json
import sys
import time
import timeit
from pathlib import Path
from statistics import median

import numpy as np


def taps(scans, out):
    """The seconds that lavlab-taps takes for each scan. It opens its model on every call."""
    from taps import segment

    Path(out).mkdir(parents=True, exist_ok=True)
    seconds = []
    for name, path in scans.items():
        started = time.perf_counter()
        segment(path, f"{out}/{name}.nii.gz", None, "cpu", exact=True)
        seconds.append(time.perf_counter() - started)
    return seconds


def distances(path, spacing):
    """The seconds that each library takes for the HD95 and ASSD of the pair of masks in a .npy file."""
    import surface_distance as deepmind
    import torch
    from medpy.metric import binary
    from monai import metrics

    one, other = np.load(path)
    pair = [torch.from_numpy(mask)[None, None] for mask in (one, other)]

    def by_deepmind():
        found = deepmind.compute_surface_distances(one, other, spacing)
        return deepmind.compute_robust_hausdorff(found, 95), deepmind.compute_average_surface_distance(found)

    def by_monai():
        hd95 = metrics.compute_hausdorff_distance(*pair, True, percentile=95, spacing=spacing)
        return hd95, metrics.compute_average_surface_distance(*pair, True, symmetric=True, spacing=spacing)

    def by_medpy():
        return binary.hd95(one, other, spacing), binary.assd(one, other, spacing)

    five = functools.partial(timeit.repeat, number=1, repeat=5)
    return {
        "surface-distance": median(five(by_deepmind)),
        "MONAI": median(five(by_monai)),
        "MedPy": median(five(by_medpy)),
    }


if __name__ == "__main__":
    print(json.dumps({"taps": taps, "distances": distances}[sys.argv[1]](**json.loads(sys.argv[2]))))

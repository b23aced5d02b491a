#!/usr/bin/env python3
"""Makes the inputs of the jobs in configs/, and their pictures in docs/.

    scripts/make_examples.py [INDIAN_PINES.h5]

The whole scene is needed only to crop it again.
Needs NumPy, Pillow and h5py, and the program in build/.
"""

import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

import h5py
import numpy as np
from PIL import Image, ImageDraw

ROOT = Path(__file__).resolve().parents[1]
CONFIGS = ROOT / "configs"
PROGRAM = ROOT / "build/bin/parhelion"


def scratched(photo: Image.Image) -> Image.Image:
    """The photograph with scratches and specks that are transparent, and black underneath."""
    random = np.random.default_rng(1)
    known = Image.new("L", photo.size, 255)
    draw = ImageDraw.Draw(known)
    for _ in range(24):
        headings = random.uniform(0, 2 * np.pi) + random.normal(0, 0.12, 40).cumsum()
        steps = 6 * np.column_stack([np.cos(headings), np.sin(headings)])
        points = random.uniform(0, photo.size) + steps.cumsum(axis=0)
        draw.line(points.ravel().tolist(), fill=0, width=3, joint="curve")
    for x, y in random.uniform(0, photo.size, (500, 2)):
        draw.ellipse((x, y, x + 4, y + 4), fill=0)
    return Image.composite(photo.convert("RGBA"), Image.new("RGBA", photo.size), known)


def patch_layer(astronaut: Image.Image, size: tuple[int, int]) -> Image.Image:
    """The mission patch with some suit around it, as an oval that lies on the coffee."""
    patch = astronaut.crop((123, 338, 217, 432)).resize((124, 80), Image.Resampling.LANCZOS)
    oval = Image.new("L", patch.size)
    ImageDraw.Draw(oval).ellipse((1, 1, patch.width - 2, patch.height - 2), fill=255)
    patch.putalpha(oval)
    layer = Image.new("RGBA", size)
    layer.paste(patch, (226, 107))
    return layer


def store(file: h5py.File, arrays: Mapping[str, object]) -> None:
    for name, array in arrays.items():
        file.create_dataset(name, data=array, compression="gzip", track_times=False)


def write_poisson_input(layer: Image.Image, path: Path) -> None:
    pixels = np.asarray(layer, dtype=np.float32)
    colour, inside = pixels[..., :3], pixels[..., 3:] > 0
    # Only the differences that touch a free pixel count; zeros elsewhere keep the file small.
    arrays = {
        "held": (~inside[..., 0]).astype(np.uint8),
        "gradient_x": np.where(inside[:, 1:] | inside[:, :-1], np.diff(colour, axis=1), 0),
        "gradient_y": np.where(inside[1:] | inside[:-1], np.diff(colour, axis=0), 0),
    }
    with h5py.File(path, "w") as file:
        store(file, arrays)


def write_surface_input(path: Path, radius: int = 32) -> None:
    """The unknowns are the heights of a rippled dome, at the pixels of a disc."""
    y, x = np.mgrid[-radius : radius + 1, -radius : radius + 1] / radius
    inside = x**2 + y**2 < 1
    heights = (10 * (1 - x**2 - y**2) + np.sin(8 * x) * np.cos(6 * y))[inside]
    unknown = np.where(inside, inside.cumsum().reshape(inside.shape) - 1, -1)
    sides = [(unknown[:, :-1], unknown[:, 1:]), (unknown[:-1], unknown[1:])]
    pairs = np.vstack([np.column_stack([one.ravel(), other.ravel()]) for one, other in sides])
    pairs = pairs[pairs.min(axis=1) >= 0]
    noise = np.random.default_rng(1).normal(0, 0.05, len(pairs))
    arrays = {
        "A/data": np.tile([-1.0, 1.0], len(pairs)),
        "A/indices": pairs.ravel().astype(np.int32),
        "A/indptr": np.arange(0, pairs.size + 1, 2, dtype=np.int32),
        "steps": (heights[pairs[:, 1]] - heights[pairs[:, 0]] + noise).astype(np.float32),
        "heights": heights.astype(np.float32),
    }
    with h5py.File(path, "w") as file:
        store(file, arrays)
        file["A"].attrs["shape"] = len(pairs), len(heights)


def write_spectral_input(scene: Path, path: Path) -> None:
    with h5py.File(scene) as whole, h5py.File(path, "w") as file:
        radiance = whole["radiance"]
        crop = file.create_dataset(
            "radiance",
            data=radiance[60:124, 60:124],
            chunks=(64, 64, 20),
            shuffle=True,
            compression=9,
            track_times=False,
        )
        crop.attrs["credit"] = radiance.attrs["credit"]


def run_job(job: str, output: Path) -> Path:
    subprocess.run([PROGRAM, "run", CONFIGS / f"{job}.yaml", f"output={output}"], check=True)
    return output


def draw_side_by_side(name: str, panels: list[Image.Image]) -> None:
    gap = 8
    step = panels[0].width + gap
    picture = Image.new("RGB", (len(panels) * step - gap, panels[0].height), "white")
    for index, panel in enumerate(panels):
        picture.paste(panel, (index * step, 0), panel.convert("RGBA"))
    picture.save(ROOT / f"docs/images/{name}.jpg", quality=85, optimize=True)


def draw_before_and_after(job: str, before: Image.Image) -> None:
    with tempfile.TemporaryDirectory() as folder:
        after = Image.open(run_job(job, Path(folder, "after.png"))).convert("RGB")
    draw_side_by_side(job, [before, after])


def draw_spectral_results() -> None:
    bands = [45, 26, 15]  # near infrared, red and green
    with tempfile.TemporaryDirectory() as folder:
        abundances = Image.open(run_job("unmix", Path(folder, "unmix.png"))).convert("RGB")
        with h5py.File(run_job("ntf", Path(folder, "ntf.h5"))) as file:
            factors = [file[f"factor_{axis}"][:] for axis in range(3)]
            model = np.einsum("r,yr,xr,cr->yxc", file["weights"][:], *factors)[..., bands]
    with h5py.File(CONFIGS / "indian_pines.h5") as file:
        scene = file["radiance"][:][..., bands]
    black, white = np.percentile(scene, [1, 99], axis=(0, 1))
    levels = (255 * ((cube - black) / (white - black)).clip(0, 1) for cube in (scene, model))
    panels = [*(Image.fromarray(level.astype(np.uint8)) for level in levels), abundances]
    large = [panel.resize((256, 256), Image.Resampling.NEAREST) for panel in panels]
    draw_side_by_side("spectral", large)


def main() -> None:
    coffee = Image.open(CONFIGS / "coffee.png")
    astronaut = Image.open(CONFIGS / "astronaut.png")

    damaged = scratched(astronaut.crop((60, 0, 480, 300)))
    damaged.save(CONFIGS / "scratched.png", optimize=True)
    layer = patch_layer(astronaut, coffee.size)
    write_poisson_input(layer, CONFIGS / "patch.h5")
    write_surface_input(CONFIGS / "surface.h5")
    if len(sys.argv) > 1:
        write_spectral_input(Path(sys.argv[1]), CONFIGS / "indian_pines.h5")

    draw_before_and_after("smooth", coffee)
    draw_before_and_after("fill", damaged)
    draw_before_and_after("poisson", Image.alpha_composite(coffee.convert("RGBA"), layer))
    draw_spectral_results()


if __name__ == "__main__":
    main()

"""Pinned wheels, installed into the user's cache on first use."""

import fcntl
import importlib.machinery
import importlib.util
import subprocess
import sys
import tempfile
from pathlib import Path
from types import ModuleType

from .paths import cache_dir


def installed(requirement: str, folder: str) -> Path:
    target = cache_dir() / folder
    if not target.exists():
        _install(requirement, target)
    return target


def imported(name: str, folder: Path) -> ModuleType:
    """Imports one package from a folder that `installed` gave."""
    spec = importlib.machinery.PathFinder.find_spec(name, [str(folder)])
    if spec is None or spec.loader is None:
        raise ImportError(f"{folder} lacks {name}: delete the folder, and it is installed again")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _install(requirement: str, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    with open(target.parent / "install.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if target.exists():
            return
        print(f"installing {requirement} into {target}", file=sys.stderr)
        with tempfile.TemporaryDirectory(dir=target.parent) as scratch:
            staged = Path(scratch) / target.name
            pip = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
            subprocess.run([*pip, "--target", staged, requirement], check=True, stdout=sys.stderr)
            staged.rename(target)

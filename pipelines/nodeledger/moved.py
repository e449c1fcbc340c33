"""Modules that held a public function in an earlier release, and can still be imported by their old names."""

import sys
from importlib import import_module
from importlib.abc import Loader
from importlib.machinery import ModuleSpec
from types import ModuleType

MODULES = {
    "nodeledger.api": ["jobs.to_tables"],
    "nodeledger.collect": ["jobs.collect"],
    "nodeledger.importing": ["jobs.importing"],
    "nodeledger.load.verify": ["maintain.verify"],
    "nodeledger.load.correct": ["maintain.rederive", "maintain.scrub"],
    "nodeledger.load.maintain": [f"maintain.{name}" for name in ("run", "forget", "retire", "prune", "rename")],
}


class _Importer(Loader):
    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self) if name in MODULES else None

    def exec_module(self, module: ModuleType) -> None:
        for home in MODULES[module.__name__]:
            names = vars(import_module(f"nodeledger.{home}"))
            vars(module).update({name: value for name, value in names.items() if not name.startswith("_")})


def install() -> None:
    sys.meta_path.append(_Importer())

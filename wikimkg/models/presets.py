"""Find a model by name. `kerl-small` is in `PRESETS` of the module `wikimkg.models.kerl`, and so for every other."""

import pkgutil
from collections.abc import Mapping
from dataclasses import fields, replace
from importlib import import_module

from wikimkg import models
from wikimkg.errors import WikimkgError
from wikimkg.graph.examples import mention_counts
from wikimkg.graph.reader import Graph
from wikimkg.models.interface import ModelSettings, Preset
from wikimkg.training.settings import Schedule, TrainingOptions

LEAST_BATCH_SIZE = 4
_OF_THE_TRAINER = {"graph", "model", "device", "precision", "processes", "cache"}


def family_of(name: str) -> str:
    return name.partition("-")[0]


def find_preset(name: str) -> Preset:
    modules = [module.name for module in pkgutil.iter_modules(models.__path__)]
    if family_of(name) in modules and name in (presets := _presets_in(family_of(name))):
        return presets[name]
    known = ", ".join(preset for module in modules for preset in _presets_in(module))
    raise WikimkgError(f"There is no model {name!r}. The models are {known}.")


def resolve(options: TrainingOptions, graph: Graph) -> Preset:
    """The preset for this graph, with the options that were given."""
    preset = find_preset(options.model)
    given = {
        option.name: value
        for option in fields(TrainingOptions)
        if option.name not in _OF_THE_TRAINER and (value := getattr(options, option.name)) != option.default
    }
    for name in given:
        if not hasattr(preset.settings, name) and not hasattr(preset.schedule, name):
            raise WikimkgError(f"{options.model} has no setting {name.replace('_', '-')}. Leave that option out.")
    changes = {**preset.by_dataset.get(graph.dataset, {}), **given}
    if preset.least_steps:
        fitting = max(LEAST_BATCH_SIZE, int(mention_counts(graph).sum()) // preset.least_steps)
        changes.setdefault("batch_size", min(preset.schedule.batch_size, fitting))
    return replace(preset, settings=_changed(preset.settings, changes), schedule=_changed(preset.schedule, changes))


def _presets_in(module: str) -> Mapping[str, Preset]:
    return getattr(import_module(f"{models.__name__}.{module}"), "PRESETS", {})


def _changed[T: (ModelSettings, Schedule)](original: T, changes: Mapping[str, object]) -> T:
    return replace(original, **{name: value for name, value in changes.items() if hasattr(original, name)})  # type: ignore[arg-type]

"""Expand a grid into candidates, and group the candidates that can share work."""

from collections import defaultdict
from collections.abc import Hashable, Mapping
from typing import Any

import numpy as np
from pandas.api.types import is_list_like
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import Pipeline

from .._errors import InputError, format_values, require_choice
from .._estimators import clone_with_seed
from .submodels import SUBMODELS
from .submodels.base import CandidateGroup, Params, Submodel

_GRID_HINT = "Give each parameter a list of values, as in {'alpha': [0.1, 1, 10]}."


def expand_grid(estimator: Any, grid: Any) -> list[Params]:
    """Validate `grid` and return its candidates, in `ParameterGrid` order."""
    subgrids = grid if isinstance(grid, list | tuple) else [grid]
    if not all(isinstance(subgrid, Mapping) for subgrid in subgrids):
        raise InputError(f"grid must be a dict, or a list of dicts; got {grid!r}. {_GRID_HINT}")
    if not any(subgrids):
        raise InputError(f"The grid is empty. {_GRID_HINT}")
    known_names = estimator.get_params()
    value_lists: list[dict[str, list[Any]]] = [{} for _ in subgrids]
    for subgrid, lists in zip(subgrids, value_lists, strict=True):
        for name, values in subgrid.items():
            # A step that the grid replaces brings its own parameters.
            if not any(str(name).startswith(f"{other}__") for other in subgrid):
                _require_parameter(name, known_names)
            if not is_list_like(values, allow_sets=False):
                raise InputError(f"The grid gives {name!r} {values!r}, not a list. {_GRID_HINT}")
            lists[name] = list(values)
            if not lists[name]:
                raise InputError(f"The grid is empty: it has no value for {name!r}. {_GRID_HINT}")
    return list(ParameterGrid(value_lists))


def group_candidates(estimator: Any, candidates: list[Params], seed: int) -> list[CandidateGroup]:
    """Partition the candidates into groups that differ only in parameters with shared work."""
    prefixes = {name.partition("__")[0] for candidate in candidates for name in candidate}
    if type(estimator) is Pipeline and prefixes <= set(estimator.named_steps):
        steps = dict(estimator.steps)
    else:
        steps = {"model": estimator}
        candidates = [{f"model__{name}": value for name, value in c.items()} for c in candidates]

    members: dict[Hashable, list[int]] = defaultdict(list)
    sharing = [_find_shared_parameters(steps, candidate) for candidate in candidates]
    for index, (candidate, (_, shared)) in enumerate(zip(candidates, sharing, strict=True)):
        fixed = {name: value for name, value in candidate.items() if name not in shared}
        members[bool(shared), _make_key(fixed)].append(index)

    groups = []
    clones: dict[Hashable, Any] = {}
    for indices in members.values():
        submodel, shared = sharing[indices[0]]
        fixed = {name: v for name, v in candidates[indices[0]].items() if name not in shared}
        *transformers, model = _clone_steps(steps, fixed, seed, clones)
        prefix = f"{list(steps)[-1]}__"
        if submodel and len(submodel.step_types) == 2:
            model = Pipeline(list(zip(list(steps)[-2:], [transformers.pop(), model], strict=True)))
            prefix = ""
        params = [
            {name.removeprefix(prefix): candidates[index][name] for name in sharing[index][1]}
            for index in indices
        ]
        submodel = submodel if submodel and submodel.supports_model(model) else None
        groups.append(CandidateGroup(indices, params, transformers, model, submodel))
    return groups


def is_passthrough(step: object) -> bool:
    """Return whether a Pipeline skips `step`."""
    return step is None or isinstance(step, str)


def _require_parameter(name: str, known_names: Mapping[str, Any]) -> None:
    if name not in known_names and (full := [n for n in known_names if n.endswith(f"__{name}")]):
        raise InputError(f"Unknown parameter {name!r}. Name its step too: {format_values(full)}.")
    require_choice(name, known_names, "parameter")


def _find_shared_parameters(
    steps: dict[str, Any], candidate: Params
) -> tuple[Submodel | None, list[str]]:
    """Return the submodel that serves `candidate`, and the parameters that its group may vary."""
    names, models = list(steps), [candidate.get(name, step) for name, step in steps.items()]
    if hasattr(models[-1], "predict_candidates") or hasattr(models[-1], "fit_candidates"):
        return None, [name for name in candidate if name.startswith(f"{names[-1]}__")]
    if submodel := SUBMODELS.get(type(models[-1])):
        n_steps = len(submodel.step_types)
        if tuple(map(type, models[-n_steps:])) == submodel.step_types:
            name = f"{names[-n_steps]}__{submodel.parameter}"
            if submodel.supports_value(candidate.get(name)):
                return submodel, [name]
    return None, []


def _clone_steps(
    steps: dict[str, Any], params: Params, seed: int, clones: dict[Hashable, Any]
) -> list[Any]:
    """Clone the active steps. Equal Pipeline prefixes get the same objects, cached in `clones`."""
    key: Hashable = ()
    models = []
    for name, default in steps.items():
        step, prefix = params.get(name, default), f"{name}__"
        own = {k.removeprefix(prefix): v for k, v in params.items() if k.startswith(prefix)}
        key = (key, id(step), _make_key(own))
        if not is_passthrough(step):
            if key not in clones:
                clones[key] = clone_with_seed(step, seed, own)
            models.append(clones[key])
    return models


def _make_key(params: Params) -> tuple[Any, ...]:
    # The type is part of the key: max_features=1 and max_features=1.0 are different models.
    return tuple((name, type(v), v if np.isscalar(v) else id(v)) for name, v in params.items())

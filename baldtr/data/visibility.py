"""Say why a formula or a condition cannot see a name."""

from collections.abc import Collection, Mapping

from baldtr.data.history import Source, split_lag
from baldtr.data.roles import Roles
from baldtr.errors import some, suggestion


def why_unknown(
    name: str,
    roles: Roles,
    sources: Mapping[str, Source],
    frame_columns: Collection[str],
    *,
    with_action: bool,
) -> str | None:
    """The rest of a sentence that begins "uses <name>,", or None if the name can be used."""
    column, lag = split_lag(name)
    source = sources.get(name)
    if name in (*roles.id, roles.time, "step") or (with_action and name == roles.action):
        return None
    if source is not None and not source.delay:
        if source.present is None or source.present.any():
            return None
        return "which is empty on every row."
    if lag and column in sources:
        present = sources[column].present
        if present is None:
            return f"but {column!r} is in `baseline`, so it has no lags. Use {column!r} itself."
        return None if sources[column].delay or present.any() else "which is empty on every row."
    if lag and column in (*roles.id, roles.time):
        return f"but {column!r} has no lags, since it is not in `covariates`."
    if name == roles.action:
        return f"the current action, which is not visible here. The last one is '{name}_lag1'."
    if roles.reward in (name, column) and roles.kind != "reward":
        return f"but {roles.reward!r} is the `{roles.kind}`, which is never visible in the history."
    if source is not None:
        return f"but the current reward is not visible in the history. Use '{name}_lag1'."
    if name in frame_columns or column in frame_columns:
        return (
            f"but column {name if name in frame_columns else column!r} was not declared. If it is "
            "known before the action, name it in `covariates` or `baseline`."
        )
    if column.removesuffix("_missing") in sources:
        return (
            "but there is no such indicator. One is made only for a column that has gaps, under "
            '`missing="carry"` or `missing_reward="weight"`.'
        )
    visible = [f"{key}_lag1" if value.delay else key for key, value in sources.items()]
    lags = [f"{key}_lag{lag}" for key, value in sources.items() if value.role != "baseline"]
    nearest = suggestion(name, [*visible, *(lags if lag else ()), roles.time, "step"])
    return "which is not in the history." + (nearest or f" It has {some(visible, 12)}.")

"""Data frames and fitted models that Python holds through rpy2."""

from functools import cache
from importlib.resources import files
from typing import Any

import numpy as np
import pandas as pd
from rpy2 import rinterface

from baldtr.bridge.callbacks import RFunction, RModel
from baldtr.bridge.columns import Packed, unpack_frame
from baldtr.errors import ArgumentError

_GLUE = """
describe_model <- function(model) paste0(class(model)[1], "(", deparse1(formula(model)), ")")
predict_packed <- function(model, history, response, classes) {
  tryCatch(
    pack_frame(predict_classes(model, unpack_frame(history), response, unlist(classes))),
    error = function(error) list(error = conditionMessage(error))
  )
}
"""


def frame_from_r(df: Any) -> pd.DataFrame:
    if "data.frame" not in _classes(df):
        raise ArgumentError(f"`df` must be a data frame, not an R {_classes(df)[0]}.")
    return unpack_frame(_from_r(_helpers()["pack_frame"](df)))


def models_from_r(argument: str, given: Any) -> RModel | list[Any]:
    """A fitted model, or the members of an R list of them."""
    if _classes(given) == ["list"]:
        return list(rinterface.ListSexpVector(given))
    if not {"glm", "multinom"} & set(_classes(given)):
        raise ArgumentError(
            f"From R, `{argument}` takes a fitted glm, mgcv::gam or nnet::multinom, not a "
            f"{_classes(given)[0]}. Fit it outside any pandas or NumPy converter, and give a "
            "formula as text."
        )

    def predict(*arguments: Any) -> Packed:
        return _from_r(_helpers()["predict_packed"](given, *map(_to_r, arguments)))

    return RModel(RFunction(_from_r(_helpers()["describe_model"](given)), predict))


def _classes(value: Any) -> list[str]:
    return list(value.rclass) if isinstance(value, rinterface.Sexp) else [type(value).__name__]


@cache
def _helpers() -> Any:
    """Low-level calls throughout, so that the user's active converters change nothing."""
    environment = rinterface.evalr("new.env(parent = asNamespace('stats'))")
    shared = (files("baldtr.bridge") / name for name in ("columns.R", "fitted.R"))
    for source in (*(file.read_text(encoding="utf-8") for file in shared), _GLUE):
        rinterface.evalr(source, envir=environment)
    return environment


def _from_r(value: Any) -> Any:
    """What reticulate would make of a packed value."""
    if value.typeof == rinterface.RTYPES.VECSXP:
        items = [_from_r(item) for item in value]
        named = "names" in value.list_attrs()
        return dict(zip(value.names, items, strict=True)) if named else items
    return np.array(value.memoryview()) if "dim" in value.list_attrs() else value[0]


def _to_r(value: Any) -> Any:
    if isinstance(value, dict):
        named = _to_r(list(value.values()))
        named.names = rinterface.StrSexpVector(list(value))
        return named
    if isinstance(value, list):
        return rinterface.ListSexpVector([_to_r(item) for item in value])
    vector = {
        "b": rinterface.BoolSexpVector,
        "i": rinterface.IntSexpVector,
        "f": rinterface.FloatSexpVector,
        "U": rinterface.StrSexpVector,
    }[np.asarray(value).dtype.kind]
    return vector.from_memoryview(memoryview(value)) if np.ndim(value) else vector([value])

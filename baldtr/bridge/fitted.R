# Predictions from a model that was fitted in R. The R package and the rpy2 adapters both run this.

# One column of probabilities for each of `classes`, the values that column `response` takes.
predict_classes <- function(model, history, response, classes) {
  terms <- stats::terms(model)
  require_history_columns(model, terms, history)
  chances <- predict_model_classes(model, history)
  position <- match(class_key(as_modelled(terms, response, classes)), class_key(colnames(chances)))
  if (anyNA(position) || anyDuplicated(position)) {
    stop(
      "it models the classes ", toString(colnames(chances)), ", which do not stand one to one ",
      "for the values of '", response, "': ", toString(classes), ".",
      call. = FALSE
    )
  }
  as.data.frame(unname(chances[, position, drop = FALSE]))
}

predict_model_classes <- function(model, history) {
  # A model that was read from a file does not load its own predict method.
  if (inherits(model, "multinom")) {
    loadNamespace("nnet")
    chances <- matrix(stats::predict(model, history, type = "probs"), nrow(history))
    classes <- model$lev
  } else {
    if (inherits(model, "gam")) {
      loadNamespace("mgcv")
    }
    family <- stats::family(model)$family
    if (!family %in% c("binomial", "quasibinomial")) {
      stop("its family is ", family, ". Fit it with `family = binomial`.", call. = FALSE)
    }
    chances <- matrix(stats::predict(model, history, type = "response"))
    classes <- failure_and_success(model)
  }
  if (ncol(chances) == 1) {
    chances <- cbind(1 - chances, chances)
  }
  colnames(chances) <- classes
  chances
}

# For R, failure is a factor's first level, whatever it is called.
failure_and_success <- function(model) {
  observed <- stats::model.response(stats::model.frame(model))
  if (!is.factor(observed)) {
    return(c("0", "1"))
  }
  if (nlevels(observed) != 2) {
    stop(
      "its response has ", nlevels(observed), " levels, and a binomial model tells only the ",
      "first from the rest. Use nnet::multinom(), or a formula.",
      call. = FALSE
    )
  }
  levels(observed)
}

# What the left side of the model makes of each class: I(arm == "placebo") turns them around.
as_modelled <- function(terms, response, classes) {
  left <- terms[[2]]
  recoders <- c("(", "I", "factor", "as.factor", "relevel", "c", "==", "!=", "%in%", "!", "-")
  if (!identical(all.vars(left), response) || !all(all.names(left) %in% c(response, recoders))) {
    stop(
      "its left side is `", deparse1(left), "`, but must be '", response, "' or a comparison ",
      "of it with a value.",
      call. = FALSE
    )
  }
  column <- if (is.character(classes)) factor(classes) else classes
  eval(left, stats::setNames(list(column), response), asNamespace("stats"))
}

class_key <- function(x) {
  key <- tolower(trimws(as.character(x)))
  key[key %in% c("true", "yes")] <- "1"
  key[key %in% c("false", "no")] <- "0"
  key
}

# predict() would take a missing column from the workspace, with other subjects' values in it.
require_history_columns <- function(model, terms, history) {
  predictors <- stats::delete.response(terms)
  used <- all.vars(attr(predictors, "predvars"))
  used <- c(if (length(used)) used else all.vars(predictors), all.vars(model$call$offset))
  trained_on <- c(
    if (is.data.frame(model$data)) names(model$data),
    names(attr(terms, "dataClasses")),
    names(model$var.summary)
  )
  for (name in setdiff(used, names(history))) {
    value <- get0(name, environment(terms))
    constant <- is.atomic(value) && length(value) && length(value) < NROW(model$fitted.values)
    if (name %in% trained_on || !constant) {
      stop(
        "it uses '", name, "', which the history lacks at that step. Name the column in ",
        "`covariates` or `baseline`; for a lag, give `initial_action` or one model per step.",
        call. = FALSE
      )
    }
  }
}

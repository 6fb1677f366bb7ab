# R functions and fitted models, wrapped for Python to call.

function_node <- function(x, scope) {
  if (x$node == "process") {
    return(callback_node("process", x$name, function(world) {
      x$f(as_world(world))
      list(done = TRUE)
    }))
  }
  callback_node("function", x$name, scope = scope, function(history) {
    pack_answer(x$f(as_user_frame(history, scope$types)), history$n_rows)
  })
}

pack_answer <- function(answer, n_rows) {
  if (is.list(answer) || (is.matrix(answer) && ncol(answer) > 1)) {
    if (is.null(if (is.matrix(answer)) colnames(answer) else names(answer))) {
      stop("it returned a list or matrix without names. Name each column by its action")
    }
    table <- as.data.frame(answer, check.names = FALSE)
    return(pack_frame(if (nrow(table) == 1) table[rep(1, n_rows), , drop = FALSE] else table))
  }
  if (!length(answer) || !is.atomic(answer)) {
    stop("it returned no actions, as happens when a column is misspelt or absent at this step")
  }
  pack_column(answer)
}

fitted_node <- function(model, scope) {
  name <- paste0(class(model)[1], "(", deparse1(stats::formula(model)), ")")
  callback_node("fitted", name, scope = scope, function(history, response, classes) {
    frame <- as_user_frame(history, scope$types)
    pack_frame(predict_classes(model, frame, response, unlist(classes)))
  })
}

# Conditions cannot unwind through Python: errors go back as data, and warnings wait.
callback_node <- function(kind, name, run, scope = NULL) {
  answers <- list()
  defer <- function(doubt) {
    runtime$deferred <- c(runtime$deferred, list(doubt))
    tryInvokeRestart("muffleWarning")
  }
  node(kind, name = name, run = function(...) {
    answer <- tryCatch(
      withCallingHandlers(run(...), warning = defer),
      error = function(error) list(error = as_utf8(conditionMessage(error)))
    )
    if (isTRUE(scope$record)) {
      answers[[length(answers) + 1]] <<- answer
    }
    answer
  })
}

# The same arguments with each function replaced by what it answered, which is plain data.
with_answers <- function(wire) {
  if (!is.list(wire)) {
    return(wire)
  }
  if (is.function(wire[["run"]])) {
    return(node(wire$node, name = wire$name, answers = environment(wire$run)$answers))
  }
  lapply(wire, with_answers)
}

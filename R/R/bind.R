# Write a captured formula as text, with the caller's values in place of names that are not columns.

term_operators <- c("+", "-", "*", "/", ":", "^", "%in%", "(")
value_makers <- c("$", "[", "[[", "as.Date", "as.POSIXct", "as.difftime")
list_takers <- c("c", "cut", "factor", "as.factor", "ns", "bs")
most_listed <- 500

bind_formula <- function(x, scope) {
  scope$values <- x$values
  right <- if (x$condition) bind_whole(x$right, scope) else bind_terms(x$right, scope)
  text <- if (x$condition) exact_text(right) else paste("~", exact_text(right))
  if (is.null(x$left)) text else paste(exact_text(x$left), text)
}

exact_text <- function(code) {
  lines <- deparse(code, width.cutoff = 500L, backtick = TRUE, control = "hexNumeric")
  as_utf8(paste(trimws(lines), collapse = " "))
}

# A bare term is always a column: a 0 or 1 from the workspace would stand for the intercept.
bind_terms <- function(code, scope) {
  if (!is.call(code)) {
    return(code)
  }
  if (!rlang::is_call(code, term_operators)) {
    return(bind_whole(code, scope))
  }
  for (i in seq_along(code)[-1]) {
    bind <- if (rlang::is_call(code, "^") && i == 3) bind_values else bind_terms
    code[[i]] <- bind(code[[i]], scope)
  }
  code
}

bind_whole <- function(code, scope) {
  bound <- bind_values(code, scope)
  if (length(all.vars(code)) && !length(all.vars(bound))) {
    abort(
      "formula", "`", deparse1(code), "` uses no column of the data, only ",
      toString(sQuote(all.vars(code), FALSE)), " from your workspace. Check the spelling."
    )
  }
  bound
}

bind_values <- function(code, scope, takes_list = FALSE) {
  if (rlang::is_call(code, "$") && identical(code[[2]], quote(.data))) {
    return(as.name(code[[3]]))
  }
  if (is_workspace_value(code, scope)) {
    return(as_literal(workspace_value(code, scope), code, scope, takes_list))
  }
  if (!is.call(code) || rlang::is_call(code, c("$", "[", "[["))) {
    return(code)
  }
  for (i in seq_along(code)[-1]) {
    if (!rlang::is_missing(code[[i]]) && !is.null(code[[i]])) {
      code[[i]] <- bind_operand(code, i, scope, takes_list)
    }
  }
  code
}

bind_operand <- function(code, i, scope, inside_list) {
  operand <- code[[i]]
  if (i == 3 && rlang::is_call(code, c("==", "!=")) && rlang::is_symbol(operand, c("T", "F"))) {
    scope$values <- c(scope$values, list(T = TRUE, F = FALSE))
  }
  is_option <- i > 2 && rlang::is_call(code, c("%in%", list_takers))
  bind_values(operand, scope, inside_list || is_option || rlang::is_call(code, "c"))
}

is_workspace_value <- function(code, scope) {
  if (rlang::is_call(code, "$") && identical(code[[2]], quote(.env))) {
    return(TRUE)
  }
  if (!is.name(code) && !rlang::is_call(code, value_makers)) {
    return(FALSE)
  }
  used <- free_names(code)
  all(used %in% c(names(scope$values), "pi")) && !any(is_column(used, scope))
}

# As all.vars(), but the name after a `$` is not a variable.
free_names <- function(code) {
  if (!is.call(code)) {
    return(all.vars(code))
  }
  parts <- if (rlang::is_call(code, "$")) list(code[[2]]) else as.list(code)[-1]
  unlist(lapply(Filter(Negate(rlang::is_missing), parts), free_names))
}

# Columns that were not declared count too, so that using one is an error that says so.
is_column <- function(names, scope) {
  stems <- sub("_lag[0-9]+$", "", names)
  columns <- c(scope$columns, "step")
  names %in% columns | stems %in% columns | sub("_missing$", "", stems) %in% columns
}

workspace_value <- function(code, scope) {
  tryCatch(
    eval(code, c(scope$values, list(.env = scope$values)), baseenv()),
    error = function(error) {
      abort("formula", "`", deparse1(code), "` failed: ", conditionMessage(error))
    }
  )
}

as_literal <- function(value, code, scope, takes_list) {
  most <- if (takes_list) most_listed else 1
  if (!is.atomic(value) || !length(value) || length(value) > most) {
    abort(
      "formula", "`", deparse1(code), "` is not a column of the data. In your workspace it is a ",
      class(value)[1], " of length ", length(value), ", where ",
      if (takes_list) paste("up to", most, "values fit") else "one value fits",
      ". Check the spelling, or add it to the data and name it in `covariates` or `baseline`."
    )
  }
  items <- lapply(in_column_units(value, code, scope), function(item) {
    if (is.na(item)) NA else if (is.numeric(item) && item < 0) call("(", call("-", -item)) else item
  })
  if (length(items) == 1) items[[1]] else as.call(c(as.name("c"), items))
}

# Formulas see dates as days since 1970, and a difftime column in its own units.
in_column_units <- function(value, code, scope) {
  if (inherits(value, "POSIXct")) {
    return(as.numeric(value) / 86400)
  }
  if (!inherits(value, "difftime")) {
    return(plain_values(value))
  }
  durations <- Filter(function(type) inherits(type, "difftime"), scope$types)
  units <- unique(vapply(durations, units, ""))
  dated <- any(vapply(scope$types, inherits, TRUE, c("Date", "POSIXt")))
  units <- unique(c(units, if (dated) "days"))
  if (length(units) != 1) {
    abort(
      "formula", "The data do not say in which units to read the difftime `", deparse1(code),
      "`. Give a number in the units of the column, which for dates are days."
    )
  }
  as.numeric(value, units = units)
}

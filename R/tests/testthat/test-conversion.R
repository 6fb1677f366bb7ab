test_that("tibbles, grouped tibbles and data.tables give the same value", {
  frames <- list(
    tibble::as_tibble(visits), dplyr::group_by(visits, sex), data.table::as.data.table(visits),
    visits[rev(seq_len(nrow(visits))), ]
  )
  for (frame in frames) {
    expect_equal(coin_value(regime_static(1), trajectories(frame, covariates = "x")), by_hand(1))
  }
})

test_that("a later change by reference does not reach the data", {
  table <- data.table::as.data.table(visits)
  read <- trajectories(table, covariates = "x")
  data.table::set(table, seq_len(600), "R", 0)
  forget_python_objects()
  expect_equal(coin_value(regime_static(1), read), by_hand(1))
})

test_that("NA of every type is missing", {
  day <- as.Date("2020-01-01")
  columns <- list(
    c(1L, 2L), c(1.5, 2), c(TRUE, FALSE), c("a", "NA"), factor(c("a", "b")), day + 0:1,
    as.POSIXct(day) + 0:1, as.difftime(1:2, units = "weeks"), bit64::as.integer64(1:2),
    haven::labelled(c(1, 2), c(low = 1)), haven::labelled(c("a", "b"), c(first = "a"))
  )
  for (column in columns) {
    visits$z <- column[rep(1:2, 300)]
    expect_s3_class(trajectories(visits, covariates = "z"), "baldtr_trajectories")
    visits$z[14] <- NA
    expect_error(trajectories(visits, covariates = "z"), "id 7\\b", class = "baldtr_data_error")
  }
  visits$z <- haven::labelled_spss(replace(visits$x, 14, 999), c(refused = 999), na_values = 999)
  expect_error(trajectories(visits, covariates = "z"), "id 7\\b", class = "baldtr_data_error")
  visits$z <- addNA(factor(replace(rep(c("a", "b"), 300), 14, NA)))
  expect_error(trajectories(visits, covariates = "z"), "id 7\\b", class = "baldtr_data_error")
})

test_that("a function sees columns and lags with their R types and values", {
  visits$stage <- ordered(rep(c("low", "high", "mid"), 200), c("low", "mid", "high", "unused"))
  visits$seen <- as.Date("2020-01-01") + seq_len(600)
  visits$at <- as.POSIXct("2020-01-01 08:30:15", tz = "Asia/Tokyo") + seq_len(600)
  visits$gap <- as.difftime(seq_len(600), units = "weeks")
  visits$flag <- visits$x > 0
  visits$word <- rep(c("a", "b", "c"), 200)
  varying <- c("stage", "seen", "at", "gap", "flag", "word", "x")
  seen <- last_history(visits, covariates = varying, baseline = "sex")
  for (name in varying) {
    expect_identical(seen[[name]], visits[[name]][visits$t == 2])
    expect_identical(seen[[paste0(name, "_lag1")]], visits[[name]][visits$t == 1])
  }
  expect_identical(seen$sex, visits$sex[visits$t == 2])
})

test_that("conditions compare dates and durations as R does", {
  visits$seen <- as.Date("2020-01-01") + seq_len(600)
  visits$gap <- as.difftime(seq_len(600), units = "weeks")
  read <- trajectories(visits, covariates = c("seen", "gap"))
  expected <- by_hand(seq_len(600) > 100)
  expect_equal(coin_value(regime_rule(~ gap > 100), read), expected)
  expect_equal(coin_value(regime_rule(~ seen > as.Date("2020-04-10")), read), expected)
  limit <- as.difftime(700, units = "days")
  only_gap <- trajectories(visits[names(visits) != "seen"], covariates = "gap")
  expect_equal(coin_value(regime_rule(~ gap > limit), only_gap), expected)
})

test_that("ids and times come back as they were given", {
  visits$t <- as.Date("2020-01-01") + 30 * visits$t
  ids <- list(
    bit64::as.integer64("9007199254740993") + visits$id, bit64::as.integer64(visits$id),
    factor(visits$id, 300:1), paste0("P", visits$id), visits$id + 0.5
  )
  for (id in ids) {
    visits$id <- id
    table <- weights(evaluate_regimes(trajectories(visits, "x"), regime_static(0), "ipw"))
    expect_identical(table$id, id)
    expect_identical(table$t, visits$t)
  }
})

test_that("scaled and labelled columns are numbers, and others matter only if used", {
  visits$scaled <- scale(visits$x)
  visits$A <- haven::labelled(visits$A, c(drug = 1, placebo = 0))
  visits$pair <- cbind(visits$x, visits$x)
  visits$nested <- rep(list(list(1, "a")), 600)
  read <- trajectories(visits, covariates = "scaled")
  expect_equal(coin_value(regime_rule(~ scaled > 0), read), by_hand(visits$x > mean(visits$x)))
  expect_error(trajectories(visits, "pair"), "one value per cell", class = "baldtr_data_error")
})

test_that("names and labels may hold accents and spaces, in either encoding", {
  label <- "\u00e9lev\u00e9"
  name <- "\u00e2ge 0x1p+1"
  visits[[name]] <- iconv(ifelse(visits$x > 0, label, "bas"), "UTF-8", "latin1")
  read <- trajectories(visits, covariates = name)
  condition <- as.formula(call("~", call("==", as.name(name), label)))
  expect_equal(coin_value(regime_rule(condition), read), by_hand(visits$x > 0))
  expect_true(name %in% names(last_history(visits, covariates = name)))
})

test_that("names on a vector of columns are ignored, except that they are actions in `allowed`", {
  expect_true("x" %in% names(last_history(visits, covariates = c(R = "x"))))
  visits$may <- visits$A == 1 | visits$x > 0
  visits$open <- lapply(visits$may, function(may) if (may) 0:1 else 0)
  value <- function(allowed) {
    read <- trajectories(visits, covariates = "x", allowed = allowed)
    coef(evaluate_regimes(read, regime_static(0), "ipw", propensity = A ~ 1))
  }
  expect_equal(value(c(`1` = "may")), value("open"))
  expect_false(value("open") == value(NULL))
})

test_that("a wide frame gives the value of the long one", {
  wide <- reshape(visits, direction = "wide", idvar = c("id", "sex"), timevar = "t", sep = "")
  read <- trajectories_from_wide(
    wide,
    action = c("A1", "A2"), covariates = list(x = c("x1", "x2")), reward = c("R1", "R2"), id = "id"
  )
  x <- 5
  expect_equal(coin_value(regime_rule(~ x > 0), read), by_hand(visits$x > 0))
  expect_equal(augment(evaluate_regimes(read, regime_static(0), "ipw"))$id, rep(1:300, 2))
  last <- trajectories_from_wide(wide, c("A1", "A2"), list("x1", NULL), reward = c(NA, "R2"))
  expect_equal(summary(last)$mean_reward, c(0, mean(wide$R2)))
  expect_error(trajectories_from_wide(wide, "A1", "x1", "R1", horizn = 1), "`horizn`")
})

test_that("a regular grid keeps the columns' types", {
  frame <- data.frame(
    id = "a", t = as.Date("2020-01-01") + c(0, 15), x = c(1.5, 2), A = factor(c("u", "v")), R = 1
  )
  grid <- regular_grid(frame, as.difftime(1, units = "weeks"), "x", gaps = "carry")
  expect_identical(grid$x, c(1.5, NA, 2))
  expect_identical(grid$A, factor(c("u", "u", "v")))
  expect_identical(grid$t, 1:3)
})

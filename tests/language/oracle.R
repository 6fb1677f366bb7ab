# Answers each line of cases.txt on the frames train.csv and new.csv, in the folder given.
library(splines)
setwd(commandArgs(TRUE)[1])
options(contrasts = c("contr.treatment", "contr.treatment"), warn = -1)

read <- function(file) {
  frame <- read.csv(file, check.names = FALSE, stringsAsFactors = TRUE, encoding = "UTF-8")
  frame$b <- frame$b == "True"
  frame$o <- factor(frame$o, c("lo", "mid", "hi"), ordered = TRUE)
  frame
}
train <- read("train.csv")
new <- read("new.csv")

numbers <- function(x) paste(sprintf("%.17g", as.numeric(x)), collapse = "\t")

answer <- function(text) {
  if (!startsWith(text, "~")) {
    return(c("", numbers(rep_len(eval(str2lang(text), train), nrow(train))), ""))
  }
  frame <- model.frame(as.formula(text), train, drop.unused.levels = TRUE)
  model <- terms(frame)
  fitted <- model.matrix(model, frame)
  predicted <- model.matrix(model, model.frame(model, new, xlev = .getXlevels(model, frame)))
  c(paste(colnames(fitted), collapse = "\t"), numbers(fitted), numbers(predicted))
}

answers <- lapply(readLines("cases.txt", encoding = "UTF-8"), function(text) {
  tryCatch(answer(text), error = function(e) c(gsub("\n", " ", conditionMessage(e)), "", ""))
})
writeLines(unlist(answers), "answers.txt", useBytes = TRUE)

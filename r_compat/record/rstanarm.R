# Records R's model matrices and rstanarm's posteriors for tests/rstanarm.
# Run from the repository's root.

suppressMessages(library(rstanarm))
write <- function(x, name) {
  path <- sprintf("tests/rstanarm/recorded/%s.json", name)
  jsonlite::write_json(x, path, digits = 8, auto_unbox = TRUE)
}

i <- 1:48
table <- data.frame(
  y = sin(i), x = cos(i) + 2, Sepal.Length = sqrt(i), `my z` = i %% 7,
  f = c("b", "A", "c")[i %% 3 + 1], g = c("u", "v")[i %/% 3 %% 2 + 1], flag = i %% 5 < 2,
  o = ordered(i %/% 6 %% 5), check.names = FALSE
)
formulas <- c(
  "y ~ .", "y ~ . - f - o", "y ~ 1", "y ~ f * g", "y ~ g:x + f:g + x", "y ~ 0 + x + f + g",
  "y ~ f/x", "y ~ x %in% g - 1", "y ~ (x + f + flag)^2", "y ~ f:g", "y ~ x:f + x:g",
  "log(x) ~ I(Sepal.Length^2) + log(`my z`+1) + I(-y*2/3) + I(y>0) + I(f=='b')",
  "y ~ factor(`my z`) + offset(x)"
)
matrices <- lapply(formulas, function(text) {
  x <- model.matrix(as.formula(text), table)
  list(names = I(colnames(x)), sums = I(unname(drop(log(i) %*% x))))
})
write(setNames(matrices, formulas), "matrices")

moments <- function(...) {
  fit <- suppressWarnings(stan_glm(..., iter = 6000, seed = 1, refresh = 0))
  draws <- posterior::as_draws_array(as.array(fit))
  found <- posterior::summarise_draws(draws, "mean", "sd", "mcse_mean", "mcse_sd")
  c(lapply(found, as.vector), list(scales = I(as.numeric(prior_summary(fit)$prior$adjusted_scale))))
}
birthwt <- transform(MASS::birthwt, race = factor(race), bwt = NULL)
write(list(
  birthwt = moments(low ~ ., binomial(), birthwt),
  mtcars = moments(mpg ~ wt * factor(am) + hp, gaussian(), mtcars),
  tight = moments(
    mpg ~ wt + qsec, gaussian(), mtcars, prior = normal(c(-1, 0), 0.1, autoscale = TRUE),
    prior_intercept = normal(15, 0.2, autoscale = TRUE), prior_aux = exponential(3)
  ),
  counts = moments(
    cbind(carb, gear) ~ wt + offset(vs), binomial(), mtcars,
    prior = normal(1, 0.2), prior_intercept = normal(-1, 0.3)
  ),
  origin = moments(mpg ~ 0 + wt + factor(am), gaussian(), mtcars)
), "posteriors")

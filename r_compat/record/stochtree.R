# Records small models of R's stochtree, with their predictions. It needs that package.
record <- function(name, kind, fit, inputs, scale = "linear") {
  exported <- function(pattern) getExportedValue("stochtree", sprintf(pattern, kind))
  interval <- exported("compute%sPosteriorInterval")
  result <- list(
    kind = kind, scale = scale, inputs = inputs,
    model = exported("save%sModelToJsonString")(fit),
    posterior = do.call(predict, c(list(fit, scale = scale), inputs)),
    interval = do.call(interval, c(list(fit, "y_hat", scale = scale), inputs))
  )
  path <- file.path("tests", "stochtree", "recorded", paste0(name, ".json"))
  jsonlite::write_json(result, path, auto_unbox = TRUE, digits = I(17))
}

record_all <- function() {
  set.seed(1)
  X <- matrix(runif(200), 100)
  Z <- rbinom(100, 1, 0.5) + 0
  y <- 3 * X[, 1] + 2 * Z * X[, 2] + rnorm(100, sd = 0.3)
  groups <- sample(c("a", "b"), 100, replace = TRUE)
  few <- list(num_trees = 2)
  new <- matrix(runif(10), 5)

  classes <- list(ordinal = cut(y, 3, labels = FALSE), binary = as.numeric(y > 2))
  for (outcome in names(classes)) {
    general <- list(random_seed = 1, outcome_model = stochtree::OutcomeModel(outcome, "cloglog"))
    fit <- stochtree::bart(X, classes[[outcome]], num_mcmc = 4, general_params = general,
                           mean_forest_params = few)
    name <- if (outcome == "binary") "cloglog" else outcome
    record(name, "BART", fit, list(X = new), "probability")
  }

  fit <- stochtree::bcf(
    X, Z, y, X[, 1], groups, num_mcmc = 4,
    general_params = list(random_seed = 1, adaptive_coding = TRUE),
    prognostic_forest_params = few, treatment_effect_forest_params = few,
    variance_forest_params = few,
    random_effects_params = list(model_spec = "intercept_plus_treatment")
  )
  record("coded", "BCF", fit,
         list(X = new, Z = Z[1:5], propensity = new[, 1], rfx_group_ids = groups[1:5]))

  two <- unname(cbind(Z, rnorm(100)))
  fit <- stochtree::bcf(X, two, y, X, num_mcmc = 4, general_params = list(random_seed = 1),
                        prognostic_forest_params = few, treatment_effect_forest_params = few)
  record("treatments", "BCF", fit, list(X = new, Z = two[1:5, ], propensity = new))
}

if (requireNamespace("stochtree", quietly = TRUE)) {
  suppressWarnings(record_all())
} else {
  message("stochtree is not installed, so its recorded outputs are kept as they are")
}

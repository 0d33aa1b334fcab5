# Whether a model of low birth weight has skill, and which variables and births give it.
library(rstanarm)
set.seed(1)

births <- MASS::birthwt[names(MASS::birthwt) != "bwt"]
births$race <- factor(births$race)
low <- births$low
brier <- function(p) mean((low - p)^2)
logistic <- function(formula, data) {
  stan_glm(formula, binomial(), data, prior = normal(0, 2.5), prior_intercept = normal(0, 5),
           chains = 2, warmup = 300, iter = 1800, refresh = 0)
}

# A forecast is the mean of the probabilities. Simulated outcomes would only add noise.
full <- logistic(low ~ ., births)
null <- logistic(low ~ 1, births)
draws <- as.matrix(full)
p <- colMeans(posterior_epred(full))
in_sample <- c(brier(p), brier(colMeans(posterior_epred(null))))
always <- c(brier(0), brier(1))
decision <- brier(p > 0.5)
print(in_sample)
print(always)
print(decision)

# How much worse the score is without each variable.
variable_importance <- sapply(names(births)[-1], function(name) {
  brier(colMeans(posterior_epred(logistic(low ~ ., births[names(births) != name])))) - brier(p)
})
print(variable_importance)

# Skill on births that the model has not seen is less than half of that in sample.
# Weighting the draws by 1 / likelihood takes a birth out of the fit.
unseen <- function(fit) {
  weights <- exp(-log_lik(fit))
  colSums(weights * posterior_epred(fit)) / colSums(weights)
}
left_out <- c(brier(unseen(full)), brier(unseen(null)))
skill <- 1 - c(in_sample[1] / in_sample[2], left_out[1] / left_out[2])
print(left_out)
print(skill)

# How much worse the score is without each birth. The same births are scored each time, and
# the fits are by maximum likelihood, as Monte Carlo error would swamp such small changes.
X <- model.matrix(low ~ ., births)
score <- function(rows) {
  beta <- coef(glm.fit(X[rows, ], low[rows], family = binomial(), control = list(epsilon = 1e-14)))
  brier(plogis(X %*% beta))
}
birth_importance <- sapply(1:189, function(i) score(-i)) - score(1:189)
print(birth_importance)

// bayesmove's hmm:gamma:~z with xmin = 0, and its default priors. hmm_marginal takes only a fixed
// matrix, so the forward algorithm is written out, rescaled and with vectorised emissions.
data {
  int<lower=1> n;
  vector[n] x;
  vector[n] cosine;
  vector[n] z;
  real scale;
}
transformed data {
  vector[n] log_x = log(x);
}
parameters {
  vector[2] log_mean;
  vector[2] log_shape;
  vector<lower=0, upper=1>[2] leave;
  vector[2] effect;
  vector[2] asinh_kappa;
}
transformed parameters {
  vector[2] size = exp(log_mean) * scale;
  vector[2] shape = exp(log_shape);
  vector[2] kappa = sinh(asinh_kappa);
}
model {
  array[2] vector[n] logs;
  array[2] vector[n] leaving;
  for (i in 1:2) {
    real rate = shape[i] / size[i];
    real constant = lmultiply(shape[i], rate) - lgamma(shape[i])
                    - log_modified_bessel_first_kind(0, abs(kappa[i]));
    logs[i] = constant + (shape[i] - 1) * log_x - rate * x + kappa[i] * cosine;
    leaving[i] = inv_logit(logit(leave[i]) + effect[i] * z);
  }
  vector[n] ratio = exp(logs[2] - logs[1]);
  vector[n] totals;
  real second = leave[1] / sum(leave);
  for (t in 1:n) {
    if (t > 1) second = leaving[1, t] + second * (1 - leaving[1, t] - leaving[2, t]);
    real joint = second * ratio[t];
    totals[t] = 1 - second + joint;
    second = joint / totals[t];
  }
  log_mean ~ normal(0, 3);
  log_shape ~ normal(0, 1);
  effect ~ normal(0, 1.5);
  asinh_kappa ~ normal(0, 2.5);
  target += sum(logs[1]) + sum(log(totals));
}

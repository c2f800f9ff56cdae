// bayesmove's hmm with xmin = 0, and its default priors.
data {
  int<lower=1> n;
  row_vector[n] x;
  row_vector[n] cosine;
  real scale;
}
parameters {
  vector[2] log_rate;
  vector[2] asinh_kappa;
  vector<lower=0, upper=1>[2] leave;
}
transformed parameters {
  vector[2] rate = exp(log_rate) / scale;
  vector[2] kappa = sinh(asinh_kappa);
}
model {
  matrix[2, n] emissions;
  for (i in 1:2) {
    real constant = log(rate[i]) - log_modified_bessel_first_kind(0, abs(kappa[i]));
    emissions[i] = constant + kappa[i] * cosine - rate[i] * x;
  }
  log_rate ~ normal(0, 3);
  asinh_kappa ~ normal(0, 2.5);
  target += hmm_marginal(emissions,
                         [[1 - leave[1], leave[1]], [leave[2], 1 - leave[2]]],
                         reverse(leave) / sum(leave));
}

"""The significance test for co-occurrence counts."""

import math

MAX_P_VALUE = 0.02  # the significance level
# The level of a test whose hypothesis is selected from many, so that more would pass by chance.
MAX_POST_HOC_P_VALUE = 0.005
MIN_SUPPORT = 3  # minimum number of texts from which anything is inferred about a word or a value
EPSILON = 1e-9  # avoids log(0) when every trial succeeds


def is_significant(success_count: int, trial_count: int, base_rate: float, max_p_value: float = MAX_P_VALUE) -> bool:
    """Return whether at least `success_count` successes in `trial_count` Bernoulli trials are improbable by chance.

    The p-value is estimated by the Chernoff bound, exp(-trial_count * KL(observed rate || base_rate)).

    :param base_rate: Success probability of one trial under the null hypothesis.
    """
    observed_rate = success_count / trial_count
    if observed_rate <= base_rate:
        return False
    success_term = observed_rate * math.log(observed_rate / base_rate)
    failure_term = (1 - observed_rate) * math.log(max(1 - observed_rate, EPSILON) / (1 - base_rate))
    return math.exp(-trial_count * (success_term + failure_term)) < max_p_value

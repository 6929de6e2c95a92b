import numpy as np
import pytest

import rmtsym as rs


def test_the_sign_kernel_has_the_check_values() -> None:
    model = rs.kernel_clustering("sign", c=0.25, snr=2.25)
    found = [float(model[key]) for key in ("location", "alignment", "error")]
    assert found == pytest.approx([10.8672, 0.64877, 0.0871], abs=5e-5)


@pytest.mark.parametrize("kernel", ["tanh", "t", "-t^3"])
def test_the_alignment_on_both_sides_of_the_threshold(kernel) -> None:
    s, c, r = rs.activation(kernel), 2, np.array([0.2, 1, 1.6, 3, 9])
    F = r**4 + 2 * r**3 + (1 - c * s.nu(tau=1) / s.a1(tau=1) ** 2) * r**2 - 2 * c * r - c
    model = rs.kernel_clustering(kernel, c)
    assert model.alignment(snr=r) == pytest.approx(np.maximum(F, 0) / (r * (1 + r) ** 3), abs=1e-9)
    assert model.error(snr=0.2) == 0.5
    ends = np.ravel(rs.inner_product_kernel(kernel, c).support())
    assert model.location(snr=0.2) == pytest.approx(ends[0 if kernel == "-t^3" else -1])


def test_an_even_kernel_is_blind_to_the_means() -> None:
    assert rs.kernel_clustering("abs", 0.5, 9).error() == 0.5


@pytest.mark.slow
def test_clustering_simulated_data_agrees() -> None:
    assert rs.kernel_clustering("relu", c=1, snr=3).error.verify().status == "passed"

"""The eleven activations of Liao (2019), Tables 3.3 and 3.4."""

ACTIVATIONS = {
    "linear": "t",
    "ReLU": "max(t, 0)",
    "abs": "|t|",
    "LReLU": r"\zeta_+ \max(t, 0) + \zeta_- \max(-t, 0)",
    "step": "1_{t > 0}",
    "sign": "sign(t)",
    "quad": "zeta_2 t^2 + zeta_1 t + zeta_0",
    "cos": "cos(t)",
    "sin": "sin(t)",
    "erf": "erf(t)",
    "Gauss": "exp(-t^2/2)",
}

"""From one formula and its gradients to a network that reads handwritten digits."""

from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

import nn
from autograd import Value, draw

# A Value is a number that remembers how it was computed.
a = Value(3, label="a")
b = Value(1, label="b")
c = Value(-2, label="c")
d = 2 * b
e = a + d
L = c * e
d.label, e.label, L.label = "d", "e", "L"

# backward() applies the chain rule from L back to each input.
L.backward()
print(f"L = {L:g}")
print(f"dL/da = {a.grad:g}, dL/db = {b.grad:g}, dL/dc = {c.grad:g}")

draw(L).export("graph.svg")
print("Wrote graph.svg")

# A network is a larger formula of the same kind. Each digit is 8 x 8 pixels, with values from 0 to 16.
X, y = load_digits(return_X_y=True)
X_train, X_test, y_train, y_test = train_test_split(X / 16, y, test_size=0.25, stratify=y, random_state=0)

model = nn.MLP(64, [64, 10], seed=0)
optimizer = nn.Adam(model.parameters(), lr=3e-3)

# fit records the model and the loss on one example, and compiles the whole training step to machine code.
nn.fit(model, X_train, y_train, nn.cross_entropy, optimizer, epochs=60, l2=1e-4, seed=0)

accuracy = (model.predict(X_test).argmax(axis=1) == y_test).mean()
print(f"Held-out accuracy: {accuracy:.1%}")

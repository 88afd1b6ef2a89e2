"""Each encoder against its equations, worked out one node at a time."""

import pytest
import torch
from torch.nn import functional

from tidings.model.checkpoint import SENTENCE_GRAPHS, Architecture
from tidings.model.network.sentence_graphs import build_sentence_graph
from tidings.model.network.tree import Tree
from tidings.model.parsing import LABELS

WIDTH, STEPS = 4, 4
HEADS = [2, 2, None, 4, 2, None, 5]  # two sentences
ARC_LABELS = [3, 7, 1, 3, 20, 1, 9]
WORDS = range(len(HEADS))
ARCS = [(head, word) for word, head in enumerate(HEADS) if head is not None]
ZERO = torch.zeros(WIDTH)
ENCODERS = [name for name in SENTENCE_GRAPHS if name != "none"]


def encoder(name):
    torch.manual_seed(0)
    layer = build_sentence_graph(Architecture("stream", WIDTH, 1, 32, "", name, STEPS))
    for parameter in layer.parameters():  # some start at zero, which would hide a fault
        torch.nn.init.normal_(parameter, std=0.6)
    return layer


def tree_at(places, size):
    """The words at these places of a row, with padding in the others."""
    present, (heads, labels) = torch.zeros(size, dtype=torch.bool), torch.ones(2, size, dtype=torch.long)
    for word, place in enumerate(places):
        present[place], labels[place] = True, ARC_LABELS[word]
        heads[place] = 0 if HEADS[word] is None else 1 + places[HEADS[word]]
    return Tree.parsed(present[None], heads[None], labels[None])


def neighbours(i):
    return [j for j in WORDS if j == i or (i, j) in ARCS or (j, i) in ARCS]


def gat(layer, x):
    a, h = layer.attend.weight.flatten(), [layer.transform.weight @ word for word in x]
    for i in WORDS:
        e = torch.stack([functional.leaky_relu(a @ torch.cat([h[i], h[j]]), 0.2) for j in neighbours(i)])
        yield functional.elu(sum(share * h[j] for share, j in zip(e.softmax(0), neighbours(i), strict=True)))


def gcn(layer, x):
    for i in WORDS:
        yield torch.relu(sum(layer.transform.weight @ x[j] for j in neighbours(i)) + layer.transform.bias)


def syntactic_gcn(layer, x):
    for i in WORDS:
        total = ZERO
        for j in neighbours(i):
            if j == i:
                weight, bias = layer.loop.weight, layer.loop.bias
            elif j == HEADS[i]:
                weight, bias = layer.from_head.weight, layer.head_biases[ARC_LABELS[i]]
            else:
                weight, bias = layer.from_dependent.weight, layer.dependent_biases[ARC_LABELS[j]]
            gate = torch.sigmoid(weight[-1] @ x[j] + bias[-1])
            total = total + gate * (weight[:-1] @ x[j] + bias[:-1])
        yield torch.relu(total)


def grn(layer, x):
    cell = torch.nn.LSTMCell(4 * WIDTH, WIDTH)  # torch orders its gates i, f, u, o
    weight = torch.cat([layer.from_words.weight, layer.from_states.weight], 1)
    cell.weight_ih.data = weight.view(4, WIDTH, -1)[[0, 1, 3, 2]].flatten(0, 1)
    cell.bias_ih.data = layer.from_words.bias.view(4, WIDTH)[[0, 1, 3, 2]].flatten()
    cell.bias_hh.data.zero_()
    h = c = [ZERO for _ in WORDS]
    for _ in range(STEPS):
        stepped = []
        for i in WORDS:
            head_word, head_state = (ZERO, ZERO) if HEADS[i] is None else (x[HEADS[i]], h[HEADS[i]])
            below = sum((h[j] for j in WORDS if HEADS[j] == i), ZERO)
            stepped.append(cell(torch.cat([x[i], head_word, head_state, below]), (ZERO, c[i])))
        h, c = zip(*stepped, strict=True)
    return h


def s_lstm(layer, x):
    h, c, g, c_g = dict.fromkeys(WORDS, layer.start), dict.fromkeys(WORDS, ZERO), layer.start, ZERO
    for _ in range(STEPS):
        new_h, new_c = {}, {}
        for i in WORDS:
            window = torch.cat([h.get(i - 1, ZERO), h[i], h.get(i + 1, ZERO)])
            logits = (layer.from_window(window) + layer.from_word(x[i]) + layer.from_sentence(g)).view(7, -1)
            admit, left, right, keep, whole = logits[:5].sigmoid().softmax(0)
            carried = left * c.get(i - 1, ZERO) + keep * c[i] + right * c.get(i + 1, ZERO) + whole * c_g
            new_c[i] = carried + admit * logits[6].tanh()
            new_h[i] = logits[5].sigmoid() * new_c[i].tanh()
        f_g, o_g = layer.sentence_gates(torch.cat([g, sum(h.values()) / len(h)])).sigmoid().view(2, -1)
        f = [torch.sigmoid(layer.gather_by_sentence(g) + layer.gather_by_word(h[i])) for i in WORDS]
        *f, f_g = torch.stack([*f, f_g]).softmax(0)
        c_g = f_g * c_g + sum(f[i] * c[i] for i in WORDS)
        h, c, g = new_h, new_c, o_g * c_g.tanh()
    return h.values()


EQUATIONS = {"gat": gat, "gcn": gcn, "syntactic-gcn": syntactic_gcn, "grn": grn, "s-lstm": s_lstm}


@pytest.mark.parametrize("name", ENCODERS)
def test_an_encoder_follows_its_equations(name):
    layer, nodes = encoder(name), torch.randn(len(WORDS), WIDTH)
    expected = torch.stack(list(EQUATIONS[name](layer, nodes)))
    torch.testing.assert_close(layer(nodes[None], tree_at(WORDS, len(WORDS)))[0], expected)


@pytest.mark.parametrize("name", ENCODERS)
def test_padding_gaps_and_other_posts_change_nothing(name):
    layer, batch, places = encoder(name), torch.randn(3, 12, WIDTH), [1, 2, 3, 5, 6, 8, 9]
    rows = tree_at(places, 12), tree_at(range(5, 12), 12), tree_at([], 12)
    together = layer(batch, Tree(*map(torch.cat, zip(*rows, strict=True))))
    torch.testing.assert_close(together[:1, places], layer(batch[:1, places], tree_at(WORDS, len(WORDS))))
    assert together.isfinite().all()


@pytest.mark.parametrize("name", ENCODERS)
def test_a_nearly_certain_guess_at_a_tree_gives_nearly_what_the_tree_does(name):
    layer, nodes, tree = encoder(name), torch.randn(1, len(WORDS), WIDTH), tree_at(WORDS, len(WORDS))
    guess = Tree(tree.present, tree.heads + 1e-7, tree.labels + 1e-4 / len(LABELS))
    torch.testing.assert_close(layer(nodes, guess), layer(nodes, tree), atol=1e-2, rtol=0)

import os

import pytest
import torch
from torch.nn import functional

from tidings.model.network.graphs import GraphAttention
from tidings.model.network.schema import SchemaGraph
from tidings.model.network.storage import load_network
from tidings.model.network.tree import Tree
from tidings.model.runtimes.loading import load_splitter
from tidings.model.training.losses import stream_losses
from tidings.model.training.stream_targets import TargetBuilder

os.environ.setdefault("DGLBACKEND", "pytorch")


def trees(posts, size, noise=0):
    heads = noise * torch.rand(posts, size, size)
    for post in range(posts):
        for word in range(1, size):
            heads[post, word, torch.randint(word, ())] = 1
    return Tree(torch.ones(posts, size, dtype=torch.bool), heads)


def members(types=7, concepts=5):
    return torch.stack([(torch.randperm(concepts) < 1 + row % 3).float() for row in range(types)])


def outputs_and_gradients(layer, nodes, graph):
    nodes = nodes.clone().requires_grad_()
    output = layer(nodes, graph)
    (output * torch.linspace(-1, 2, output.numel()).view_as(output)).sum().backward()
    return [output, nodes.grad, *(parameter.grad for parameter in layer.parameters())]


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


@pytest.mark.parametrize("soft", [False, True])
def test_attention_agrees_between_dense_and_dgl(soft):
    dense, on_dgl = GraphAttention(8), GraphAttention(8, "dgl")
    on_dgl.load_state_dict(dense.state_dict())
    inputs = torch.randn(3, 6, 8), trees(3, 6, noise=soft)
    torch.testing.assert_close(outputs_and_gradients(dense, *inputs), outputs_and_gradients(on_dgl, *inputs))


@pytest.mark.parametrize("concepts_listen", [False, True])
def test_schema_graph_agrees_between_dense_and_dgl(concepts_listen):
    dense, on_dgl = (SchemaGraph(8, 2, concepts_listen=concepts_listen, backend=b) for b in ("dense", "dgl"))
    on_dgl.load_state_dict(dense.state_dict())
    inputs = torch.randn(5, 8), members()
    torch.testing.assert_close(outputs_and_gradients(dense, *inputs), outputs_and_gradients(on_dgl, *inputs))


def test_a_checkpoint_gives_the_same_loss_and_gradients_on_both_backends(toy_stream, toy_test_posts):
    splitter = load_splitter(toy_stream)
    results = []
    for backend in ("dense", "dgl"):
        network = load_network(toy_stream, splitter.marker_ids, backend)
        targets = TargetBuilder(splitter, network.indices, {})(toy_test_posts[:16])
        loss = sum(stream_losses(network, targets, 0.25).values())
        loss.backward()
        results.append([loss, {name: parameter.grad for name, parameter in network.named_parameters()}])
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-3)


def test_attention_is_the_published_gat_layer():
    import dgl

    ours, nodes, tree = GraphAttention(8), torch.randn(1, 6, 8), trees(1, 6)
    reference = dgl.nn.GATConv(8, 8, num_heads=1, activation=functional.elu, bias=False)
    reference.fc.weight.data = ours.transform.weight.data
    reference.attn_r.data, reference.attn_l.data = ours.attend.weight.data.view(2, 1, 1, 8)
    expected = reference(dgl.graph(tree.undirected()[0].nonzero(as_tuple=True)), nodes[0])
    torch.testing.assert_close(ours(nodes, tree)[0], expected[:, 0])


def test_the_thesis_schema_graph_is_the_published_gcn():
    import dgl

    ours, concepts, holds = SchemaGraph(8, 1, concepts_listen=True), torch.randn(5, 8), members()
    reference = dgl.nn.GraphConv(8, 8, bias=False)
    reference.weight.data = ours.layers[0].transform.weight.data.T
    types, parts = holds.nonzero(as_tuple=True)
    graph = dgl.add_self_loop(dgl.to_bidirected(dgl.graph((types + 5, parts))))
    nodes = torch.cat([concepts, torch.stack([concepts[row.bool()].mean(0) for row in holds])])
    torch.testing.assert_close(ours(concepts, holds), functional.leaky_relu(reference(graph, nodes), 0.2)[5:])


@pytest.mark.parametrize(("concepts_listen", "others_stay"), [(False, True), (True, False)])
def test_a_new_type_shifts_the_others_only_as_published(concepts_listen, others_stay):
    schema, concepts, holds = SchemaGraph(8, 3, concepts_listen=concepts_listen), torch.randn(5, 8), members()
    assert torch.allclose(schema(concepts, holds[:4]), schema(concepts, holds)[:4], atol=1e-6) == others_stay

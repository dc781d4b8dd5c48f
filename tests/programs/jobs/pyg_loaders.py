"""PyTorch Geometric: a NodeLoader over one graph, and its DataLoader over many.

NeighborLoader is a NodeLoader whose sampler needs a compiled extension. This sampler takes whole neighbourhoods.
"""

import clock
import peaks  # noqa: F401
import planted
import torch
import torch_geometric
from torch_geometric import datasets, loader, nn, sampler, utils


class Neighbourhoods(sampler.BaseSampler):
    def __init__(self, graph):
        self.graph = graph

    def sample_from_nodes(self, index):
        seeds = torch.stack([planted.look_up(node) for node in index.node])
        nodes, edges, places, kept = utils.k_hop_subgraph(seeds, 1, self.graph.edge_index, relabel_nodes=True)
        order = torch.cat([places, torch.nonzero(~torch.isin(nodes, seeds)).flatten()])  # the seeds come first
        row, column = order.argsort()[edges]
        return sampler.SamplerOutput(
            nodes[order], row, column, kept.nonzero().flatten(), metadata=(index.input_id, None)
        )

    def sample_from_edges(self, index, neg_sampling=None):
        raise TypeError("This sampler starts from nodes.")


def train(name, batches, loss_of):
    for _ in range(2):
        with clock.Epoch(name) as epoch:
            for batch in batches:
                with epoch.step:
                    loss = loss_of(model(batch.x, batch.edge_index), batch)
                    optimizer.zero_grad()
                    loss.backward()
                    optimizer.step()
                    planted.use_device()
                    print(name, "loss", loss.item(), flush=True)


def node_loss(scores, batch):
    return torch.nn.functional.cross_entropy(scores[: batch.batch_size], batch.y[: batch.batch_size])


def graph_loss(scores, batch):
    return torch.nn.functional.cross_entropy(nn.global_mean_pool(scores, batch.batch), batch.y)


torch_geometric.seed_everything(0)
model = nn.GraphSAGE(8, 8, num_layers=1, out_channels=3)
optimizer = torch.optim.SGD(model.parameters(), 0.1)

graph = datasets.FakeDataset(1, avg_num_nodes=200, num_channels=8, num_classes=3, task="node")[0]
nodes = loader.NodeLoader(graph, Neighbourhoods(graph), torch.arange(40), batch_size=8, shuffle=True, num_workers=2)
train("nodes", nodes, node_loss)
graphs = datasets.FakeDataset(
    16, avg_num_nodes=20, num_channels=8, num_classes=3, task="graph", transform=planted.look_up
)
train("graphs", loader.DataLoader(graphs, batch_size=4, shuffle=True), graph_loss)

"""torch.compile: a transform that must be one graph, in the loop's process and in a worker, and a compiled loop."""

import peaks  # noqa: F401
import pictures
import torch
from torch._dynamo.utils import counters
from torch.utils.data import DataLoader
from torchvision import transforms


class Standardize(torch.nn.Module):
    def forward(self, image):
        return (image - image.mean()) / image.std()


class Standardized:
    """Its compiled function calls torchvision's transform and one of its own."""

    def __init__(self):
        self.pictures = pictures.dataset()
        self.transform = transforms.Compose([transforms.CenterCrop(pictures.SIDE), Standardize()])
        self.prepare = torch.compile(lambda image: self.transform(image).sin(), backend="eager", fullgraph=True)

    def __len__(self):
        return len(self.pictures)

    def __getitem__(self, index):
        image, label = self.pictures[index]
        return self.prepare(image), label


def tell_counts(name):
    breaks = sum(counters["graph_break"].values())
    pictures.tell(name, "graphs", counters["stats"]["unique_graphs"], "breaks", breaks, dict(counters["frames"]))
    counters.clear()
    torch.compiler.reset()


@torch.compile(backend="eager")
def step(network, batches):
    return pictures.loss_of(network, next(batches))


torch.manual_seed(0)
alone = DataLoader(Standardized(), 4)
pictures.tell("losses", pictures.train(alone))
tell_counts("transform")

with_worker = DataLoader(Standardized(), 4, num_workers=1, multiprocessing_context="fork")
pictures.tell("losses with a worker", pictures.train(with_worker))

plain = DataLoader(pictures.dataset(), 4, num_workers=1, multiprocessing_context="fork")
model, iterator = pictures.model(), iter(plain)
pictures.tell("losses of a step that calls next()", [step(model, iterator).item() for _ in range(len(plain))])
tell_counts("step")

"""accelerate: prepared loaders, gradient accumulation, evaluation, a saved state, and an epoch that skips batches."""

import accelerate
import clock
import peaks  # noqa: F401
import pictures
import planted
import torch
from torch.utils.data import DataLoader

accelerate.utils.set_seed(0)
accelerator = accelerate.Accelerator(cpu=True, gradient_accumulation_steps=2)
model = pictures.model()
model, optimizer, train, validation = accelerator.prepare(
    model,
    torch.optim.SGD(model.parameters(), 0.01),
    DataLoader(pictures.dataset(planted.look_up), 4, shuffle=True, num_workers=2),
    DataLoader(pictures.first(16, planted.look_up), 4),
)


def train_on(loader):
    with clock.Epoch("train") as epoch:
        for batch in loader:
            with epoch.step, accelerator.accumulate(model):
                loss = pictures.loss_of(model, batch)
                accelerator.backward(loss)
                optimizer.step()
                optimizer.zero_grad()
                planted.use_device()
                pictures.tell("loss", loss.item())


@torch.no_grad()
def validate():
    with clock.Epoch("validation") as epoch:
        for images, _ in validation:
            with epoch.step:
                planted.use_device()
                pictures.tell(accelerator.gather_for_metrics(model(images)).sum().item())


for _ in range(2):
    train_on(train)
    validate()
    with clock.Span(clock.TRAINING):
        accelerator.save_state("state")
accelerator.load_state("state")
train_on(accelerator.skip_first_batches(train, 2))
accelerator.end_training()

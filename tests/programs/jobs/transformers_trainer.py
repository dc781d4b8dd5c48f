"""transformers.Trainer on a tiny BERT: training with evaluation and checkpoints, predict, and a resumed run."""

import accelerate
import clock
import peaks  # noqa: F401
import planted
import torch
import transformers

WORDS = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *"abcdefghijklmnop"]
tokenizer = transformers.BertTokenizer(vocab={word: number for number, word in enumerate(WORDS)})


class Texts(torch.utils.data.Dataset):
    def __init__(self, count):
        self.texts = [" ".join(WORDS[5 + index % 7 : 13 + index % 5]) for index in range(count)]

    def __len__(self):
        return len(self.texts)

    def __getitem__(self, index):
        return {**tokenizer(planted.look_up_slowly(self.texts[index])), "labels": index % 2}


class Device(transformers.TrainerCallback):
    def on_step_end(self, *_, **__):
        planted.use_device()

    on_prediction_step = on_step_end


def trainer(**options):
    config = transformers.BertConfig(
        vocab_size=len(WORDS), hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=16
    )
    arguments = transformers.TrainingArguments(
        "out",
        use_cpu=True,
        num_train_epochs=2,
        per_device_train_batch_size=4,
        per_device_eval_batch_size=4,
        logging_steps=1,
        save_steps=9,
        disable_tqdm=True,
        report_to=[],
        **options,
    )
    model = transformers.BertForSequenceClassification(config)
    return transformers.Trainer(
        model,
        arguments,
        train_dataset=Texts(24),
        eval_dataset=Texts(12),
        processing_class=tokenizer,
        callbacks=[Device],
    )


# Trainer keeps an epoch's iterator through its evaluation and checkpoints, so they are in the epoch's time.
clock.time_epochs(accelerate.data_loader.DataLoaderShard)
transformers.set_seed(0)
transformers.logging.disable_progress_bar()
whole = trainer(eval_strategy="epoch", dataloader_num_workers=2)
print("loss", whole.train().training_loss)
with clock.Span(clock.TRAINING):
    print(whole.predict(Texts(8)).predictions.tolist())
resumed = trainer()
print("loss after resuming", resumed.train(resume_from_checkpoint="out/checkpoint-9").training_loss)

"""What croupier.hf's trainers give a model, on one process."""

import numpy as np
import pytest
import torch

import croupier

pytestmark = pytest.mark.slow


@pytest.fixture
def make(client, tmp_path):
    import transformers

    def make(data, model="Llama", stock=False, batch=4, **parts):
        torch.manual_seed(0)
        sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
        config = getattr(transformers, f"{model}Config")(
            vocab_size=20, intermediate_size=16, initializer_range=0.5, **sizes
        )
        args = transformers.TrainingArguments(
            tmp_path,
            use_cpu=True,
            per_device_train_batch_size=batch,
            per_device_eval_batch_size=batch,
            train_sampling_strategy="sequential",
            save_strategy="no",
            num_train_epochs=1,
        )
        kind = transformers.Trainer if stock else croupier.hf.Trainer
        network = transformers.AutoModelForCausalLM.from_config(config)
        return kind(network, args, train_dataset=data, eval_dataset=data, **parts)

    return make


@pytest.mark.parametrize("model", ["Llama", "Bloom"])
def test_padding_on_the_left_is_hidden_from_the_model(client, make, model):
    tokens = np.random.default_rng(0).integers(20, size=(4, 6))
    mask = np.arange(6) >= np.arange(4)[:, None]
    labels = np.where(np.arange(6) > np.arange(4)[:, None], tokens, -100)
    columns = {"input_ids": tokens, "attention_mask": mask.astype(np.int64)}
    client.append("d", columns | {"token_type_ids": 0 * tokens})
    columns["labels"] = labels
    rows = [{name: values[row] for name, values in columns.items()} for row in range(4)]
    expected = make(rows, model, stock=True).evaluate()["eval_loss"]
    assert make("d", model).evaluate()["eval_loss"] == pytest.approx(expected)


def test_packs_are_refused_for_a_model_that_cannot_keep_their_documents_apart(client, make):
    client.append("d", {"input_ids": [[1, 2], [3, 4, 5]]})
    client.pack("d", "packs", field="input_ids", length=8)
    with pytest.raises(croupier.InvalidArgumentError, match="takes no position_ids"):
        make("packs", "Bloom").train()


@pytest.mark.filterwarnings("ignore:the sample_transform failed")
def test_a_step_whose_samples_all_fail_leaves_the_weights_sound(client, make):
    client.append("d", {"input_ids": np.arange(15).reshape(5, 3)})

    def label(sample):
        assert sample.key != 4
        return sample | {"labels": sample["input_ids"]}

    trainer = make(croupier.Loader("d", 4, sample_transform=label, on_error="mask"))
    trainer.train()
    assert trainer.train_loader.stats().failed_keys == (4,)
    assert all(weights.isfinite().all() for weights in trainer.model.parameters())


def test_a_loaders_functions_run_as_they_do_alone(client, make):
    client.append("d", {"input_ids": np.arange(12).reshape(4, 3)})

    def double(batch):
        batch["labels"] = batch["input_ids"] = batch["input_ids"] * 2
        return batch

    loader = croupier.Loader("d", 4, sample_transform=dict, transform=double)
    [inputs] = make(loader).get_train_dataloader()
    assert inputs["input_ids"].flatten().tolist() == [*range(0, 24, 2)]


def test_what_the_trainer_cannot_take_from_a_loader_is_refused_or_warned_of(client, make):
    client.append("d", {"input_ids": np.ones((8, 3), np.int64)})
    loader = croupier.Loader("d", 4)
    with pytest.raises(croupier.InvalidArgumentError, match="per_device_train_batch_size is 2"):
        make(loader, batch=2).train()
    loader.skip(1)
    with pytest.warns(UserWarning, match="resume_from_checkpoint"):
        make(loader).get_train_dataloader()


def test_a_source_for_evaluation_must_number_its_classes_as_the_training_source_does(client, make):
    tokens = {"input_ids": np.ones((2, 3), np.int64)}
    client.append("train", tokens, labels=["cat", "dog"])
    client.append("test", tokens, labels=["dog", "cat"], label_names=["dog", "cat"])
    with pytest.raises(croupier.FailedPreconditionError, match="labels_like='train'"):
        make("train").evaluate("test")


def test_a_class_that_is_also_a_seq2seq_trainer_generates_for_each_sample(client, tmp_path):
    import transformers

    class Both(croupier.hf.Trainer, transformers.Seq2SeqTrainer):
        pass

    tokens = np.arange(2, 17).reshape(5, 3)
    client.append("d", {"input_ids": tokens, "labels": tokens})
    sizes = {"d_model": 8, "d_kv": 4, "d_ff": 8, "num_layers": 1, "num_heads": 2}
    config = transformers.T5Config(vocab_size=20, decoder_start_token_id=0, **sizes)
    model = transformers.T5ForConditionalGeneration(config)
    args = transformers.Seq2SeqTrainingArguments(
        tmp_path, use_cpu=True, per_device_eval_batch_size=2, predict_with_generate=True
    )
    with pytest.raises(croupier.InvalidArgumentError, match="derive a class from both"):
        croupier.hf.Trainer(model, args)
    loader = croupier.Loader("d", 2, sample_transform=transformers.BatchEncoding)
    ours = Both(model, args).predict(loader, max_new_tokens=3)
    rows = [{"input_ids": row, "labels": row} for row in tokens]
    stock = transformers.Seq2SeqTrainer(model, args).predict(rows, max_new_tokens=3)
    assert ours.predictions.tolist() == stock.predictions.tolist()
    loss = model(input_ids=torch.tensor(tokens), labels=torch.tensor(tokens)).loss.item()
    assert ours.metrics["test_loss"] == pytest.approx(loss)

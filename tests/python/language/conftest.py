import numpy as np
import pytest

import croupier


@pytest.fixture
def corpus(client):
    """Appends documents of the given lengths, and returns each key's tokens.

    A token is 1,000 times its document's key plus its place, and its loss mask is 0 at every third.
    """

    def corpus(lengths, name="docs", first=1, partition_samples=7, **options):
        keys = np.arange(first, first + len(lengths))
        tokens = [1000 * key + np.arange(n) for key, n in zip(keys, lengths, strict=True)]
        client.append(
            name,
            {"input_ids": tokens, "loss_mask": [one % 3 > 0 for one in tokens]},
            keys=keys,
            fields={
                "input_ids": croupier.Field("int32", (None,)),
                "loss_mask": croupier.Field("bool", (None,)),
            },
            partition_samples=partition_samples,
            **options,
        )
        return {int(key): one.tolist() for key, one in zip(keys, tokens, strict=True)}

    return corpus

"""unittest.mock, pickle, cloudpickle and copy, on loaders and on the functions that an epoch runs."""

import contextlib
import copy
import inspect
import pickle
from unittest import mock

import cloudpickle
import peaks  # noqa: F401
import pictures
import torch
from PIL import Image
from torch.utils.data import DataLoader, _utils, dataloader
from torchvision import transforms

METHODS = (
    (DataLoader, "__init__"),
    (DataLoader, "__iter__"),
    (DataLoader, "_get_iterator"),
    (dataloader._BaseDataLoaderIter, "__next__"),
    (dataloader._BaseDataLoaderIter, "_next_index"),
    (dataloader._MultiProcessingDataLoaderIter, "_shutdown_workers"),
    (dataloader._DatasetKind, "create_fetcher"),
    (_utils.fetch._MapDatasetFetcher, "fetch"),
    (_utils.worker, "_worker_loop"),
    (transforms.ToTensor, "__call__"),
    (Image, "open"),
    (torch, "save"),
)
COPIERS = {
    "pickle": lambda thing: pickle.loads(pickle.dumps(thing)),
    "cloudpickle": lambda thing: pickle.loads(cloudpickle.dumps(thing)),
    "deepcopy": copy.deepcopy,
}


def outcome(function, *arguments, **options):
    try:
        return function(*arguments, **options)
    except Exception as error:
        return repr(error)


def make_loader():
    return DataLoader(pictures.dataset(), 4, shuffle=True)


def mock_each_method():
    for owner, name in METHODS:
        original = vars(owner)[name]
        with mock.patch.object(owner, name, autospec=True):
            stand_in = getattr(owner, name)
            print(name, type(stand_in).__name__, inspect.signature(stand_in), outcome(stand_in, unknown=1))
        print(name, "restored", vars(owner)[name] is original)


def mock_a_loader():
    kind = mock.create_autospec(DataLoader)
    print(outcome(kind), outcome(kind, [], unknown=1), type(kind([], batch_size=2)).__name__, kind.mock_calls)
    loader = make_loader()
    with mock.patch.object(DataLoader, "__iter__", autospec=True, return_value=iter([1, 2])) as stand_in:
        print([batch for batch in loader], stand_in.call_args == mock.call(loader))


def spy_on_an_epoch():
    """Each mock calls the function that it stands for."""
    spies = {}
    with contextlib.ExitStack() as stack:
        for owner, name in METHODS:
            if not isinstance(vars(owner)[name], staticmethod):
                patch = mock.patch.object(owner, name, autospec=True, side_effect=getattr(owner, name))
                spies[name] = stack.enter_context(patch)
        print("losses with spies", pictures.train(make_loader()))
    print({name: spy.call_count for name, spy in spies.items()})


def copy_methods(loader):
    for how, copier in COPIERS.items():
        for owner, name in METHODS:
            function = getattr(owner, name)
            print(how, name, outcome(copier, function) is function)
        bound = copier(loader.__iter__)
        print(how, type(bound).__name__, bound.__func__ is DataLoader.__iter__, len(bound.__self__))
    for owner, name in METHODS:
        print(name, outcome(pickle.dumps, getattr(owner, name)), outcome(cloudpickle.dumps, getattr(owner, name)))


def copy_a_loader(loader):
    print(sorted(vars(loader)), pickle.dumps(loader))
    copies = {how: copier(loader) for how, copier in COPIERS.items()}
    for how, twin in copies.items():
        print(how, "losses", pictures.train(twin))


torch.manual_seed(0)
used = make_loader()
mock_each_method()
mock_a_loader()
spy_on_an_epoch()
print("losses", pictures.train(used))
copy_methods(used)
copy_a_loader(used)

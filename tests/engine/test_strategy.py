from asag.engine.train.strategy import tune_config, tune_space
from asag.training.settings import TrainSettings, search_space


def test_a_resumed_optuna_search_proposes_its_stored_trials_first():
    train = TrainSettings(search="optuna", seed=[1, 2], learning_rate={"min": 1e-5, "max": 1e-3, "log": True})
    space = search_space(train, {})
    stored = [space | {"seed": 2, "learning_rate": 3e-4}, space | {"seed": 1, "learning_rate": 2e-5}]
    searcher = tune_config(space, train, by_loss=False, at_once=4, stored=stored).search_alg
    searcher.set_search_properties("dev_macro_f1", "max", tune_space(space, train))
    proposed = [searcher.suggest(str(number))["learning_rate"] for number in range(3)]
    assert proposed[:2] == [3e-4, 2e-5]
    assert proposed[2] not in proposed[:2]

"""Running an exported file beside the policy that it came from."""

import numpy as np
import onnx
import onnxruntime

from townhall.core.features import flatten


class Exported:
    def __init__(self, policy, folder, **options):
        self.policy, self.path = policy, folder / "policy.onnx"
        self.signature = policy.export(self.path, **options)
        onnx.checker.check_model(self.path, full_check=True)
        settings = onnxruntime.SessionOptions()
        settings.intra_op_num_threads, settings.log_severity_level = 1, 4
        onnxruntime.set_seed(12345)
        self.session = onnxruntime.InferenceSession(self.path, settings)
        self.inputs = {port.name: port.dtype for port in self.signature.inputs}

    def __call__(self, observations, output="action", **more):
        given = {"observation": [flatten(each) for each in observations]} | more
        return self.session.run([output], {name: np.array(v, self.inputs[name]) for name, v in given.items()})[0]

    def agrees(self, observations, masks=None):
        """On observations where the policy does not draw."""
        acted = [self.policy.act(o, None if masks is None else masks[row]) for row, o in enumerate(observations)]
        found = self(observations, **{} if masks is None else {"legal": masks})
        assert len(np.unique(acted, axis=0)) > 1
        return found.shape == np.shape(acted) and np.array_equal(found, acted)

    def gap_in_chances(self, observation, legal=None, draws=3000):
        """The largest difference in how often an action is taken. Its standard error is at most 0.013."""
        acted = [self.policy.act(observation, legal) for _ in range(draws)]
        found = self([observation] * draws, **{} if legal is None else {"legal": [legal]})
        assert set(found.tolist()) == set(acted) or np.abs(np.mean(found) - np.mean(acted)) < 0.05
        return max(abs(np.mean(found == action) - acted.count(action) / draws) for action in {*acted, *found})

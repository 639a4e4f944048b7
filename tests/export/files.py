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

    def has_the_same_chances(self, observations, legal=None, draws=400):
        """Of each action, within five standard errors. Where a policy does not draw, that takes the same action."""
        for seen in observations:
            acted = np.array([self.policy.act(seen, legal) for _ in range(draws)])
            found = self([seen] * draws, **{} if legal is None else {"legal": [legal]})
            for action in {*acted, *found}:
                ours, theirs = np.mean(acted == action), np.mean(found == action)
                if abs(ours - theirs) > 5 * np.sqrt((ours + theirs) * (2 - ours - theirs) / 2 / draws):
                    return False
        return True

    def knows_the_same(self, observations):
        familiar = [self.policy.familiar(seen) for seen in observations]
        assert set(familiar) == {True, False}
        return self(observations, "familiar").tolist() == familiar

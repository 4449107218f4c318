import pytest
import torch


def test_the_stand_in_keeps_track_of_the_device_and_refuses_what_cuda_does(gpu):
    layer = torch.nn.Linear(2, 2).to("cuda")
    output = layer(torch.ones(2, device="cuda"))
    output.sum().backward()
    assert [it.device.type for it in (output[:1], layer.bias.grad, output.cpu())] == ["cuda", "cuda", "cpu"]
    with pytest.raises(RuntimeError, match="same device"):
        layer(torch.ones(2))
    with pytest.raises(TypeError, match="numpy"):
        output.detach().numpy()
    with pytest.raises(RuntimeError, match="only on a CPU"):
        output.to_mkldnn()
    gpu.largest_tensor = 100
    with pytest.raises(torch.OutOfMemoryError):
        output.repeat(13)

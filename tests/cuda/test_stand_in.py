import pytest
import torch
import torch.nn.functional as F
from torch.nn.attention.varlen import varlen_attn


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


def test_flash_attention_is_attention_within_each_input_and_refuses_what_the_kernel_does(gpu):
    torch.manual_seed(0)
    parts = [torch.randn(5, 2, 8, device="cuda").half().requires_grad_() for _ in range(3)]
    starts, owners = (torch.tensor(it, device="cuda", dtype=torch.int32) for it in ([0, 2, 5], [0, 0, 1, 1, 1]))
    found = varlen_attn(*parts, starts, starts, 3, 3)
    by_head = (part.transpose(0, 1) for part in parts)
    expected = F.scaled_dot_product_attention(*by_head, owners == owners[:, None]).transpose(0, 1)
    results = [(it, *torch.autograd.grad(it.square().sum(), parts)) for it in (found, expected)]
    torch.testing.assert_close(*results, atol=0.02, rtol=0.01)
    with pytest.raises(RuntimeError, match="fp16 and bf16"):
        varlen_attn(*(part.float() for part in parts), starts, starts, 3, 3)
    assert varlen_attn(*parts, starts[:2], starts[:2], 3, 3)[2:].isnan().all()

"""A fixed sparse matrix that multiplies dense ones."""

from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn import functional


class SparseMatrix(nn.Module):
    """Its transpose is kept too. Autograd's own backward passes would sort or scatter the entries at every step."""

    def __init__(self, rows: Tensor, columns: Tensor, values: Tensor | None, shape: tuple[int, int]) -> None:
        super().__init__()
        self.straight = _Rows(rows, columns, values, shape[0])
        self.transposed = _Rows(columns, rows, values, shape[1])

    @classmethod
    def selecting(cls, indices: Tensor, among: int) -> Self:
        """The matrix whose product is `dense[indices]`."""
        return cls(torch.arange(len(indices)), indices, None, (len(indices), among))

    def forward(self, dense: Tensor) -> Tensor:
        product: Tensor = _Product.apply(dense, self)
        return product


class _Rows(nn.Module):
    columns: Tensor
    offsets: Tensor
    values: Tensor | None

    def __init__(self, rows: Tensor, columns: Tensor, values: Tensor | None, height: int) -> None:
        super().__init__()
        order = rows.argsort(stable=True)
        sizes = rows.bincount(minlength=height)
        self.register_buffer("columns", columns[order], persistent=False)
        self.register_buffer("offsets", sizes.cumsum(0) - sizes, persistent=False)
        self.register_buffer("values", None if values is None else values[order], persistent=False)

    def forward(self, dense: Tensor) -> Tensor:
        values = None if self.values is None else self.values.to(dense.dtype)
        # Detached, or torch would also prepare a backward pass of its own.
        dense = dense.detach().contiguous()
        return functional.embedding_bag(self.columns, dense, self.offsets, mode="sum", per_sample_weights=values)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, dense: Tensor, matrix: SparseMatrix) -> Any:
        ctx.matrix = matrix
        return matrix.straight(dense)

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> Any:
        return ctx.matrix.transposed(gradient), None

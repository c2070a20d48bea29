"""Pure array functions, and the selection of their implementation by target platform.

The modules at this level hold the reference implementations and the entry points that the models
call. `cpu` and `gpu` hold implementations that are tuned for one XLA backend. `dispatch` and
`operation` select among them when a program is lowered.

Shape annotations, here and in the rest of the library, use these axis names:

- `batch`, `time`: the sequences of a batch, and their time steps.
- `inputs`, `outputs`: the input and output features of a layer.
- `features`: the hidden units (D in the LTRNN-SFM paper).
- `frequencies`: the frequency components of each hidden unit (K in that paper).
- `taps`: the time steps of a convolution kernel.
- `parts`: the real and imaginary parts of a complex number.

A variable named `d_x` is the tangent of `x` in a JVP rule, and its cotangent in a backward pass.
"""

"""The compiler: expression graphs, their derivatives, and vector code for the host CPU."""

"""Each step of a workspace maps a `Tree` to a `Tree`, so a step made twice does no harm."""

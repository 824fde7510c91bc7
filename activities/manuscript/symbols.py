"""The TeX symbols that a formula may use, with their characters. `amssymb` has them all."""


def _table(text: str) -> dict[str, str]:
    words = text.split()
    return dict(zip(words[::2], words[1::2], strict=True))


KERNEL_SYMBOLS = _table("""
    alpha α  beta β  gamma γ  delta δ  epsilon ϵ  varepsilon ε  zeta ζ  eta η  theta θ  vartheta ϑ
    iota ι  kappa κ  lambda λ  mu μ  nu ν  xi ξ  pi π  varpi ϖ  rho ρ  varrho ϱ  sigma σ  varsigma ς
    tau τ  upsilon υ  phi ϕ  varphi φ  chi χ  psi ψ  omega ω  Gamma Γ  Delta Δ  Theta Θ  Lambda Λ
    Xi Ξ  Pi Π  Sigma Σ  Upsilon Υ  Phi Φ  Psi Ψ  Omega Ω
    le ≤  leq ≤  ge ≥  geq ≥  ne ≠  neq ≠  ll ≪  gg ≫  approx ≈  sim ∼  simeq ≃  cong ≅  equiv ≡
    propto ∝  asymp ≍  doteq ≐  prec ≺  succ ≻  preceq ⪯  succeq ⪰  perp ⟂  parallel ∥  mid ∣
    in ∈  notin ∉  ni ∋  subset ⊂  subseteq ⊆  supset ⊃  supseteq ⊇  models ⊨  vdash ⊢
    pm ±  mp ∓  times ×  div ÷  cdot ⋅  ast ∗  star ⋆  circ ∘  bullet ∙  oplus ⊕  ominus ⊖  otimes ⊗
    odot ⊙  oslash ⊘  cup ∪  cap ∩  setminus ∖  land ∧  wedge ∧  lor ∨  vee ∨  lnot ¬  neg ¬
    dagger †  ddagger ‡  bigtriangleup △  bigtriangledown ▽  diamond ⋄
    to →  rightarrow →  gets ←  leftarrow ←  leftrightarrow ↔  Rightarrow ⇒  Leftarrow ⇐  mapsto ↦
    Leftrightarrow ⇔  longrightarrow ⟶  Longrightarrow ⟹  Longleftrightarrow ⟺  uparrow ↑
    downarrow ↓  nearrow ↗  searrow ↘
    sum ∑  prod ∏  int ∫  oint ∮  bigcup ⋃  bigcap ⋂  bigoplus ⨁  bigotimes ⨂
    infty ∞  partial ∂  nabla ∇  forall ∀  exists ∃  emptyset ∅  ell ℓ  hbar ℏ  aleph ℵ
    top ⊤  bot ⊥  angle ∠  prime ′  surd √  dots …  ldots …  cdots ⋯  vdots ⋮  ddots ⋱
    langle ⟨  rangle ⟩  lfloor ⌊  rfloor ⌋  lceil ⌈  rceil ⌉  Vert ‖
""")
SYMBOLS = KERNEL_SYMBOLS | _table("""
    leqslant ⩽  geqslant ⩾  lesssim ≲  gtrsim ≳  triangleq ≜  varnothing ∅  implies ⟹  iff ⟺
    iint ∬  square □  checkmark ✓  therefore ∴  nexists ∄  subsetneq ⊊  intercal ⊺  colon :
    vert |  lvert |  rvert |  lVert ‖  rVert ‖  | ‖  lbrace {  rbrace }  { {  } }  backslash \\
    % %  & &  # #  $ $  _ _
""")

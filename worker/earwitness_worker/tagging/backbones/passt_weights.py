PASST_VARIANTS: dict[str, object] = {}

"""The public names. Programs depend on each, so this list may only grow."""

import importlib
import pkgutil

import nodegen

PUBLIC = {
    "nodegen": "Builder DefinitionError MemberType NodeBuilder",
    "nodegen.builder": "Builder DefinitionError MemberType NodeBuilder",
    "nodegen.graph.abi": """
        Array Attempt Conditions DeclaredDef DerivativeTable Dialect
        FORMAT_VERSION Field LazyModule Matches ReadOnly ReferenceTable Rule Table
        UserType add_grad_node by_name has_default holds if_known input_field is_between
        is_literal known known_values knows_member lazy_exports maximum means_default
        member_field member_is member_is_between member_means migrated_member minimum
        optional_input_field optional_result_field require_format result_field
        results_of sparse_input_field sparse_result_field stored_member value_of
        variadic_input_field variadic_result_field
        """,
    "nodegen.graph.dims": """
        Dim NAMELESS NotKnown Ratio Size Symbol broadcast_dim exceeds is_at_least
        is_multiple is_same_dim is_zero_with known maximum minimum names_in
        require_positive substituted
        """,
    "nodegen.graph.queries": """
        FieldValue aliased as_content bound_size byte_size captures conditions
        declared_type dims_agree dtype_of elem_kind_of enclosing field_inputs
        field_results held_content home
        input_field_at input_lengths is_result_of is_weight is_written may_write
        member_value merged operands operations peek_members read_outside required_order
        result_field_at result_lengths shape_problems small_array types_agree unknown_meaning
        values_by_name views_of weight_fill written_inputs written_values
        """,
    "nodegen.graph.helpers": """
        ElemKind broadcast constant_value inline_body is_constant literal matmul
        max_dim_other_than_batch shape_value tensor uniform_value unknown with_dims
        """,
    "nodegen.backends": "",
    "nodegen.cli": "main",
    "nodegen.defs": "",
    "nodegen.emit": "",
    "nodegen.execute": "Difference Session capture compare run",
    "nodegen.fx": "FXIRWrapper load register save serialize to_graph_module",
    "nodegen.fx.provider": "FakeTensorProvider Holder",
    "nodegen.graph": """
        Constant ElemKind FieldDef Function GraphError GraphGradMapper HookedFunction InputDef
        MapType MemberDef Module Node NodeDef NodeUse NodeValue NodeWalker OpaqueNode
        Operand OptionalType Placeholder PostOrderVisitor PreOrderVisitor Provider
        Reader ResultDef SaveNode SequenceType SparseTensorType Storage TensorType Type
        UNKNOWN UnknownType ValueDef VerificationError Writer execution_order extract
        helpers hook_node max_dim_other_than_batch nested_functions post_order pre_order
        recursive_clone register_serialization uniform_value
        """,
    "nodegen.onnx": """
        Codec Conversions Layout SchemaProvider Site infer_types inline_functions load
        save to_proto
        """,
    "nodegen.passes": """
        NodeNameAndKind PartitionReport RewriteReport apply_rules differentiate
        eliminate_dead_code fold_constants inline insert lower merge_duplicates
        migrate partition replace simplify
        """,
    "nodegen.support": "unbroadcast",
    "nodegen.testing": "cases",
}


def test_the_public_names():
    packages = [
        m.name for m in pkgutil.walk_packages(nodegen.__path__, "nodegen.") if m.ispkg
    ]
    assert {name for name in packages if "._" not in name} <= PUBLIC.keys()
    for name, listed in PUBLIC.items():
        module = importlib.import_module(name)
        assert sorted(module.__all__) == listed.split()
        assert all(hasattr(module, item) for item in module.__all__)

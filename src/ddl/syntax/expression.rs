//! What little is understood of expressions: defaults, plain columns, and the conditions of partial indexes.

use sqlparser::ast::{
    BinaryOperator, Expr, FunctionArg, FunctionArgExpr, FunctionArguments, InTarget, UnaryOperator, Value,
};

use super::ColumnDefault;
use crate::support::wording::{plain, shorten};

/// One of the parts of a condition that `AND` joins.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Term {
    /// Empty where the test is not understood.
    pub column: String,
    pub test: TermTest,
    /// For a message.
    pub text: String,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum TermTest {
    Null {
        is_negated: bool,
    },
    /// True is spelt `1`, and false `0`. A null passes tests such as `IS NOT TRUE`.
    Among {
        values: Vec<String>,
        is_negated: bool,
        passes_null: bool,
    },
    NotUnderstood,
}

/// Without its brackets, casts and collation.
fn bare(mut expr: &Expr) -> &Expr {
    while let Expr::Nested(inner) | Expr::Cast { expr: inner, .. } | Expr::Collate { expr: inner, .. } = expr {
        expr = inner;
    }
    expr
}

/// The column that an expression is, or that it only casts or changes the case of.
pub(super) fn column(expr: &Expr) -> Option<String> {
    match bare(expr) {
        Expr::Identifier(name) => Some(name.value.clone()),
        Expr::CompoundIdentifier(names) => names.last().map(|name| name.value.clone()),
        Expr::Function(call) if ["lower", "upper"].contains(&call.name.to_string().to_lowercase().as_str()) => {
            let FunctionArguments::List(list) = &call.args else { return None };
            let [FunctionArg::Unnamed(FunctionArgExpr::Expr(only))] = &list.args[..] else { return None };
            column(only)
        }
        _ => None,
    }
}

fn literal(expr: &Expr) -> Option<String> {
    match bare(expr) {
        Expr::Value(value) => match &value.value {
            Value::Number(digits, _) => Some(digits.clone()),
            Value::Boolean(value) => Some(u8::from(*value).to_string()),
            other => other.clone().into_string(),
        },
        Expr::Prefixed { value, .. } => literal(value),
        Expr::UnaryOp { op: UnaryOperator::Minus, expr } => Some(format!("-{}", literal(expr)?)),
        _ => None,
    }
}

pub(super) fn default(expr: &Expr) -> ColumnDefault {
    let computed = || match bare(expr).to_string().to_lowercase() {
        text if text == "null" => ColumnDefault::None,
        text if text.starts_with("nextval") => ColumnDefault::Counter,
        text => ColumnDefault::Computed(text),
    };
    literal(expr).map_or_else(computed, ColumnDefault::Literal)
}

pub(super) fn terms(condition: &Expr) -> Vec<Term> {
    let (mut pending, mut terms) = (vec![condition], Vec::new());
    while let Some(expr) = pending.pop() {
        if let Expr::BinaryOp { left, op: BinaryOperator::And, right } = bare(expr) {
            pending.extend([&**right, &**left]);
        } else {
            let (column, test) = test(expr).unwrap_or((String::new(), TermTest::NotUnderstood));
            terms.push(Term { column, test, text: shorten(&plain(&bare(expr).to_string()), 80) });
        }
    }
    terms
}

fn test(expr: &Expr) -> Option<(String, TermTest)> {
    let among = |tested: &Expr, values: Option<Vec<String>>, is_negated, passes_null| {
        Some((column(tested)?, TermTest::Among { values: values?, is_negated, passes_null }))
    };
    let one = |value: &Expr| Some(vec![literal(value)?]);
    let all = |values: &[Expr]| values.iter().map(literal).collect::<Option<Vec<_>>>();
    let array = |expr: &Expr| if let Expr::Array(array) = bare(expr) { all(&array.elem) } else { None };
    let truth = |value: &str| Some(vec![value.to_owned()]);
    match bare(expr) {
        Expr::IsNull(tested) => Some((column(tested)?, TermTest::Null { is_negated: false })),
        Expr::IsNotNull(tested) => Some((column(tested)?, TermTest::Null { is_negated: true })),
        Expr::IsTrue(tested) => among(tested, truth("1"), false, false),
        Expr::IsFalse(tested) => among(tested, truth("0"), false, false),
        Expr::IsNotTrue(tested) => among(tested, truth("1"), true, true),
        Expr::IsNotFalse(tested) => among(tested, truth("0"), true, true),
        Expr::IsDistinctFrom(tested, value) => among(tested, one(value), true, true),
        Expr::In { expr, target: InTarget::List(values), negated, .. } => among(expr, all(values), *negated, false),
        Expr::AnyOp { left, compare_op: BinaryOperator::Eq, right, .. } => among(left, array(right), false, false),
        Expr::AllOp { left, compare_op: BinaryOperator::NotEq, right } => among(left, array(right), true, false),
        Expr::BinaryOp { left, op: op @ (BinaryOperator::Eq | BinaryOperator::NotEq), right } => {
            let is_negated = *op == BinaryOperator::NotEq;
            among(left, one(right), is_negated, false).or_else(|| among(right, one(left), is_negated, false))
        }
        Expr::BinaryOp { left, op: BinaryOperator::Or, right } => {
            let listed = |side: &Expr| match test(side)? {
                (name, TermTest::Among { values, is_negated: false, passes_null: false }) => Some((name, values)),
                _ => None,
            };
            let ((name, first), (other, second)) = (listed(left)?, listed(right)?);
            let either = TermTest::Among { values: [first, second].concat(), is_negated: false, passes_null: false };
            (name == other).then_some((name, either))
        }
        Expr::UnaryOp { op: UnaryOperator::Not, expr } => match test(expr)? {
            (name, TermTest::Null { is_negated }) => Some((name, TermTest::Null { is_negated: !is_negated })),
            (name, TermTest::Among { values, is_negated, passes_null }) => {
                // `IS TRUE` is false for a null, where `= true` is null, so only the first's negation passes one.
                let is_total = matches!(bare(expr), Expr::IsTrue(_) | Expr::IsFalse(_));
                Some((name, TermTest::Among { values, is_negated: !is_negated, passes_null: is_total && !passes_null }))
            }
            (_, TermTest::NotUnderstood) => None,
        },
        flag => among(flag, truth("1"), false, false),
    }
}

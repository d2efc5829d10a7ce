//! Routes, each with a way to describe it. utoipa's own router describes all at once, at a cost of 7 MB that a
//! server would keep whether or not anybody asks for the description.

use std::sync::Arc;

use axum::{Router, handler::Handler, routing::on};
use utoipa::openapi::OpenApi;
use utoipa_axum::{
    PathItemExt,
    router::{OpenApiRouter, UtoipaMethodRouter},
};

use crate::installation::Installation;

type State = Arc<Installation>;

/// The functions that serve one path, each with `#[utoipa::path]`.
macro_rules! routes {
    ($($function:ident),+) => {
        utoipa_axum::paste! {
            $crate::api::Routes::described_by(|| utoipa_axum::routes!($($function),+))
                $(.serve([<__path_ $function>], $function))+
        }
    };
}

#[derive(Default)]
pub(super) struct Routes {
    pub router: Router<State>,
    descriptions: Vec<fn() -> UtoipaMethodRouter<State>>,
}

impl Routes {
    pub fn new() -> Self {
        Self::default()
    }

    pub fn described_by(description: fn() -> UtoipaMethodRouter<State>) -> Self {
        Self { router: Router::new(), descriptions: vec![description] }
    }

    pub fn serve<P: utoipa::Path, T: 'static>(mut self, _: P, function: impl Handler<T, State>) -> Self {
        for method in P::methods() {
            self.router = self.router.route(&P::path(), on(method.to_method_filter(), function.clone()));
        }
        self
    }

    pub fn routes(mut self, more: Self) -> Self {
        self.descriptions.extend(more.descriptions);
        Self { router: self.router.merge(more.router), ..self }
    }

    pub fn describe_in(self, document: OpenApi) -> OpenApi {
        let described = self.descriptions.into_iter().map(|describe| describe());
        described.fold(OpenApiRouter::with_openapi(document), OpenApiRouter::routes).into_openapi()
    }
}

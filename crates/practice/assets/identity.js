// Carries the finished sign-in back to the shop, as SAML and OpenID Connect pages do.

document.querySelector("form")?.submit();

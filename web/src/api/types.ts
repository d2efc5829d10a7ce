/** Short names for the shapes in the OpenAPI document. */

import type { components } from "./schema";

type Schemas = components["schemas"];

export type Act = Schemas["Act"];
export type Activity = Schemas["Activity"];
export type Agent = Schemas["Agent"];
export type AgentToken = Schemas["AgentToken"];
export type Answer = Schemas["Answer"];
export type AppSource = Schemas["AppSource"];
export type AppTool = Schemas["AppTool"];
export type Card = Schemas["Card"];
export type ConnectedApp = Schemas["ConnectedApp"];
export type Device = Schemas["Device"];
export type Effect = Schemas["Effect"];
export type Entry = Schemas["Entry"];
export type Field = Schemas["Field"];
export type Folders = Schemas["Folders"];
export type FromOwner = Schemas["FromOwner"];
export type Grounds = Schemas["Grounds"];
export type Input = Schemas["Input"];
export type Kind = Schemas["Kind"];
export type ListedFile = Schemas["ListedFile"];
export type Limits = Schemas["Limits"];
export type McpClient = Schemas["McpClient"];
export type ModelChoice = Schemas["ModelChoice"];
export type Modifier = Schemas["Modifier"];
export type NewRule = Schemas["NewRule"];
export type NewToken = Schemas["NewToken"];
export type Part = Schemas["Part"];
export type Price = Schemas["Price"];
export type Provider = Schemas["Provider"];
export type ProviderOffer = Schemas["ProviderOffer"];
export type Routine = Schemas["RoutineStatus"];
export type Rule = Schemas["Rule"];
export type Scope = Schemas["Scope"];
export type ServerEvent = Schemas["Notice"];
export type Secret = Schemas["Secret"];
export type SignedInSite = Schemas["SignedInSite"];
export type Settings = Schemas["Settings"];
export type Spending = Schemas["Spending"];
export type Status = Schemas["Status"];
export type Task = Schemas["Task"];
export type ToolSetting = Schemas["ToolSetting"];
export type ToOwner = Schemas["ToOwner"];
export type Why = Schemas["Why"];

"""The HTTP service. Each request has its own database session and user."""

import json
import os
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import Body, Depends, FastAPI, HTTPException
from fastapi.responses import StreamingResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from pydantic_ai import Agent, AgentRunResultEvent, DeferredToolRequests, DeferredToolResults
from pydantic_ai.messages import (
    ModelMessagesTypeAdapter,
    PartDeltaEvent,
    PartStartEvent,
    TextPart,
    TextPartDelta,
)
from sqlalchemy import delete, select
from sqlalchemy.ext.asyncio import AsyncSession, create_async_engine

from toolfreeze.integrations.pydantic_ai import ProgressEvent, adapt

from .generated import tools
from .models import Approval, Base, User, hash_token


@dataclass
class Caller:
    db: AsyncSession
    user_id: int


engine = create_async_engine(os.environ.get("SHOP_DATABASE", "sqlite+aiosqlite:///shop.db"))
agent = Agent(
    os.environ.get("SHOP_MODEL", "test"),
    deps_type=Caller,
    output_type=[str, DeferredToolRequests],
    toolsets=[adapt(tools, bind=lambda ctx: {"db": ctx.deps.db, "user_id": ctx.deps.user_id})],
)


@asynccontextmanager
async def lifespan(app: FastAPI) -> AsyncIterator[None]:
    async with engine.begin() as connection:
        await connection.run_sync(Base.metadata.create_all)
    tools.preload()
    yield
    await engine.dispose()


app = FastAPI(lifespan=lifespan)


async def authenticate(
    bearer: Annotated[HTTPAuthorizationCredentials, Depends(HTTPBearer())],
) -> AsyncIterator[Caller]:
    """Open the request's session, which stays open until its response has been streamed."""
    async with AsyncSession(engine, expire_on_commit=False) as db:
        token_hash = hash_token(bearer.credentials)
        user_id = await db.scalar(select(User.id).where(User.token_hash == token_hash))
        if user_id is None:
            raise HTTPException(401, "unknown token")
        yield Caller(db, user_id)


Authenticated = Annotated[Caller, Depends(authenticate)]


@app.post("/chat")
async def chat(
    caller: Authenticated, prompt: Annotated[str, Body(embed=True)]
) -> StreamingResponse:
    """Start a run."""
    return stream(run(caller, user_prompt=prompt))


@app.post("/approvals/{approval_id}")
async def answer(
    caller: Authenticated, approval_id: str, approve: Annotated[bool, Body(embed=True)]
) -> StreamingResponse:
    """Approve or deny the calls that a run waits for, and continue it."""
    # One statement checks the owner and uses the approval up, so only one request can resume it.
    claim = delete(Approval).where(Approval.id == approval_id, Approval.user_id == caller.user_id)
    approval = await caller.db.scalar(claim.returning(Approval))
    await caller.db.commit()
    if approval is None:
        raise HTTPException(404, "no such approval")
    history = ModelMessagesTypeAdapter.validate_json(approval.messages)
    answers = DeferredToolResults(approvals=dict.fromkeys(json.loads(approval.call_ids), approve))
    return stream(run(caller, message_history=history, deferred_tool_results=answers))


async def run(caller: Caller, **start: Any) -> AsyncIterator[dict[str, object]]:
    """Run the agent, and yield its text, its tools' progress, and any request for approval."""
    async with agent.run_stream_events(deps=caller, **start) as events:
        async for event in events:
            match event:
                case (
                    PartStartEvent(part=TextPart(content=text))
                    | PartDeltaEvent(delta=TextPartDelta(content_delta=text))
                ):
                    yield {"text": text}
                case ProgressEvent():
                    yield {"progress": event.message}
                case AgentRunResultEvent(result=result):
                    if isinstance(result.output, DeferredToolRequests):
                        yield await pause(caller, result.output, result.all_messages_json())


async def pause(caller: Caller, asked: DeferredToolRequests, messages: bytes) -> dict[str, object]:
    """Store a run on the server, so that the client cannot change the calls that it approves."""
    call_ids = json.dumps([call.tool_call_id for call in asked.approvals])
    approval = Approval(
        id=secrets.token_urlsafe(), user_id=caller.user_id, messages=messages, call_ids=call_ids
    )
    caller.db.add(approval)
    await caller.db.commit()
    calls = [{"tool": call.tool_name, "arguments": call.args_as_dict()} for call in asked.approvals]
    return {"approval": approval.id, "calls": calls}


def stream(events: AsyncIterator[dict[str, object]]) -> StreamingResponse:
    lines = (f"{json.dumps(event)}\n" async for event in events)
    return StreamingResponse(lines, media_type="application/x-ndjson")

from array import array

from pydantic import BaseModel


class Mesh(BaseModel, arbitrary_types_allowed=True):
    points: array


class Scene(BaseModel):
    meshes: list[Mesh]
